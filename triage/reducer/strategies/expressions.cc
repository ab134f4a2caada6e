// Strategies that replace an expression by a simpler one.

#include <algorithm>

#include "bytecode/edit/literals.h"
#include "bytecode/edit/locals.h"
#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

// The start of the code for the top cell before `end`, unless that is a lone literal or a marker.
std::optional<InstrIndex> ComputedOperand(const Subject& subject, const Body& body,
                                          InstrIndex end) {
  const StackShape& shape = body.shapes[end];
  const std::vector<InstrIndex> bounds = OperandBounds(body, end, 1);
  if (bounds.empty() || shape.is_marker(shape.depth - 1)) return std::nullopt;
  if (bounds[0] + 1 == end && LiteralOfInstr(subject.pool, body.func.code[bounds[0]])) {
    return std::nullopt;
  }
  return bounds[0];
}

// The value, by way of a call whose result no optimizer may know.
CodeEdit Laundered(const Subject& subject, const Body& body, Splice literal) {
  const Instr call = Instr(Op::kFCallFuncD)
                         .set_call_index(static_cast<uint32_t>(body.func.calls.size()))
                         .set_name(subject.pool.Intern("__hhvm_intrinsics\\launder_value"));
  literal.code = {Instr(Op::kNullUninit), Instr(Op::kNullUninit), literal.code[0], call};
  return {{std::move(literal)},
          [](Program&, Func& func) { func.calls.push_back({.argument_count = 1}); }};
}

// Removes a closure's capture. Its local stays, without a value.
void DropCapture(Program& program, StringId closure, uint32_t capture) {
  ForEachFunc(program, [&](Unit&, Class* cls, Func& invoke) {
    if (cls == nullptr || cls->name != closure || capture >= cls->properties.size()) return;
    cls->properties.erase(cls->properties.begin() + capture);
    const size_t position = invoke.params.size() + capture;
    MoveLocalsToEnd(invoke, [position](LocalId local) { return local == position; });
  });
}

bool NamesLocal(const Instr& instr) { return instr.info().has_local(); }
bool IsLoad(const Instr& instr) {
  return NamesLocal(instr) && instr.info().imm_count == 1 && instr.info().inputs.empty() &&
         instr.info().fixed_outputs == 1;
}

}  // namespace

void UseObservedValues(const Subject& subject, const Body& body, CodeEdits& edits) {
  for (InstrIndex end = 1; end < body.size(); ++end) {
    const std::optional<InstrIndex> begin = ComputedOperand(subject, body, end);
    if (!begin) continue;
    const std::vector<Instr>& seen = body.trace->tops[end];
    if (!seen.empty()) edits.push_back({{{*begin, end, {seen[0]}}}});
    if (seen.empty() || !LiteralOfInstr(subject.pool, seen[0])) {
      edits.push_back({{{*begin, end, {Instr(Op::kNull)}}}});
    }
  }
}

// For a failure that needs a later value, another value, or one that is not known in advance.
void UseOtherValues(const Subject& subject, const Body& body, CodeEdits& edits) {
  constexpr InstrIndex kLaunderingSize = 4;
  for (InstrIndex end = 1; end < body.size(); ++end) {
    const std::optional<InstrIndex> begin = ComputedOperand(subject, body, end);
    if (!begin) continue;
    Code values = body.trace->tops[end];
    values.insert(values.end(),
                  {Instr(Op::kNull), Instr(Op::kInt), Instr(Op::kInt).set_integer(1)});
    for (const Instr& value : values) {
      const Splice literal = {*begin, end, {value}};
      if (end - *begin > kLaunderingSize) edits.push_back(Laundered(subject, body, literal));
      edits.push_back({{literal}});
    }
    // Whether a global is set, and what it holds, are the shortest things that cannot be known.
    const Instr name = Instr(Op::kString).set_name(StringId::kEmpty);
    edits.push_back({{{*begin, end, {name, Instr(Op::kIssetG), Instr(Op::kNot)}}}});
    edits.push_back({{{*begin, end, {name, Instr(Op::kIssetG)}}}});
    edits.push_back({{{*begin, end, {name, Instr(Op::kCGetG)}}}});
  }
}

// f(a, b) becomes a, or b, or the printing of one of them.
void KeepOneOperand(const Subject& subject, const Body& body, CodeEdits& edits) {
  for (InstrIndex index = 0; index + 1 < body.size(); ++index) {
    const Instr& instr = body.func.code[index];
    const uint32_t count = PopCount(subject.pool, body.func, instr);
    const std::vector<InstrIndex> bounds = OperandBounds(body, index, count);
    if (count < 2 || bounds.empty()) continue;
    const StackShape beneath = body.shapes[index].Popped(count);
    const StackShape with_operand = {.depth = beneath.depth + 1, .markers = beneath.markers};
    for (uint32_t operand = 0; operand < count; ++operand) {
      if (body.shapes[index].is_marker(beneath.depth + operand)) continue;
      Code rest = Bridge(with_operand, body.shapes[index + 1], with_operand.depth);
      const Splice earlier = {bounds[0], bounds[operand]};
      if (instr.info().has(Imm::kCall)) {
        Code printing = rest;
        printing.insert(printing.begin(), Instr(Op::kPrint));
        edits.push_back({{earlier, {bounds[operand + 1], index + 1, std::move(printing)}}});
      }
      edits.push_back({{earlier, {bounds[operand + 1], index + 1, std::move(rest)}}});
    }
  }
}

// Of instructions that take any number: arguments, elements and captures.
void DropOperands(const Subject& subject, const Body& body, CodeEdits& edits) {
  for (InstrIndex index = 0; index < body.size(); ++index) {
    const Instr& instr = body.func.code[index];
    const OpInfo& info = instr.info();
    if (info.has(Imm::kCall)) {
      for (uint32_t argument = 0; argument < body.func.call_of(instr).argument_count; ++argument) {
        if (auto edit = DropArgument(subject, body, index, argument)) edits.push_back(*edit);
      }
    }
    if (info.variable_input == 0 || !info.has(Imm::kCount) || info.is(OpInfo::kMemberFinal))
      continue;
    const std::vector<InstrIndex> bounds = OperandBounds(body, index, instr.count());
    for (uint32_t operand = 0; operand + 1 < bounds.size(); ++operand) {
      const Instr shorter = Instr(instr).set_count(instr.count() - 1);
      edits.push_back({{{bounds[operand], bounds[operand + 1]}, {index, index + 1, {shorter}}}});
      if (!info.has(Imm::kClassName)) continue;
      edits.back().prepare = [closure = instr.class_name(), operand](Program& program, Func&) {
        DropCapture(program, closure, operand);
      };
    }
  }
}

// `$x = e; ... f($x)` becomes `... f(e)`, and after `$x = $y`, $x becomes $y.
void ForwardStores(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  constexpr InstrIndex kFurthestLoad = 64;
  const Code& code = body.func.code;
  for (InstrIndex store = 0; store < body.size(); ++store) {
    if (code[store].op() != Op::kPopL) continue;
    const std::vector<InstrIndex> bounds = OperandBounds(body, store, 1);
    if (bounds.empty()) continue;
    const Code value(code.begin() + bounds[0], code.begin() + store);
    const Splice removal = {bounds[0], store + 1};
    const LocalId stored = code[store].local();
    for (InstrIndex load = store + 1; load < std::min(body.size(), store + kFurthestLoad); ++load) {
      if (IsLoad(code[load]) && code[load].local() == stored) {
        edits.push_back({{removal, {load, load + 1, value}}});
      }
    }
    if (value.size() != 1 || !IsLoad(value[0])) continue;
    edits.push_back({{removal}, [stored, source = value[0].local()](Program&, Func& func) {
                       RemapLocals(func, [&](LocalId l) { return l == stored ? source : l; });
                     }});
  }
}

}  // namespace hhfuzz::reduce
