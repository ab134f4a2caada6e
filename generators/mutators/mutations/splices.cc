// Mutations that copy from the donor.

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "generators/mutators/importer.h"
#include "generators/mutators/instruction_sequences.h"
#include "generators/mutators/mutations/mutations.h"
#include "generators/mutators/mutations/opcode_families.h"

namespace hhfuzz::mutate {
namespace {

// Whether `instr` depends on the parameters, the flags or the class of its function.
bool DependsOnEnclosingFunction(const Instr& instr) {
  using enum Op;
  static constexpr OpSet kOpcodes = {kVerifyParamType, kVerifyOutType, kVerifyParamTypeTS,
                                     kBaseH,           kRetM,          kRetCSuspended};
  return instr.info().has_any(Imm::kLocalRange, Imm::kPropName, Imm::kAssertedType) ||
         kOpcodes.contains(instr.op()) || NeedsResumableFunction(instr.op());
}

// Replaces each local of the snippet with the result of `visit`, and allocates new iterators for
// the snippet.
void RenumberSnippet(MutationContext& context, absl::FunctionRef<LocalId(LocalId)> visit) {
  Func& body = context.snippet.body();
  const uint32_t first_iterator = context.func->iterator_count;
  const auto remap_iterator = [&](uint32_t iterator) {
    context.func->iterator_count =
        std::max(context.func->iterator_count, first_iterator + iterator + 1);
    return first_iterator + iterator;
  };
  for (Instr& instr : body.code) {
    const OpInfo& info = instr.info();
    if (info.has(Imm::kLocal)) instr.set_local(visit(instr.local()));
    if (info.has(Imm::kNamedLocal))
      instr.set_named_local(context.func->named(visit(instr.local())));
    if (info.has(Imm::kIterator)) instr.set_iterator(remap_iterator(instr.iterator()));
    if (info.has(Imm::kIterArgs)) {
      IterArgs args = instr.iter_args();
      args.iterator = remap_iterator(args.iterator);
      instr.set_iter_args(args);
    }
    if (info.has(Imm::kKey) && instr.key().has_local()) {
      const MemberKey old = instr.key();
      instr.set_key(MemberKey::OfLocal(old.kind, context.func->named(visit(old.local().id))));
      instr.set_readonly_op(old.readonly);
    }
  }
  for (LoopArgs& loop : body.loops) {
    loop.iterator = remap_iterator(loop.iterator);
    loop.value = visit(loop.value);
    if (loop.key != kNoLocal) loop.key = visit(loop.key);
  }
}

// Fills the snippet with a region of the donor that has `stack_effect`, translated to the program's
// pool and the locals of `context.func`.
bool ImportRegion(MutationContext& context, StackEffect stack_effect) {
  constexpr int kMaxAttempts = 16;
  const Func* from = nullptr;
  uint32_t seen = 0;
  ForEachFunc(*context.donor, [&](const Unit&, const Class*, const Func& func) {
    seen += static_cast<uint32_t>(func.code.size());
    if (context.random.DrawBelow(seen) < func.code.size()) from = &func;
  });
  if (from == nullptr) return false;
  RegionAnalysis analysis;
  analysis.AnalyzeFunction(*context.donor->pool, *from);
  for (int attempt = 0; attempt < kMaxAttempts && context.snippet.size() == 0; ++attempt) {
    const InstrIndex begin = context.random.DrawBelow(static_cast<uint32_t>(from->code.size()));
    const std::optional<Region> region =
        analysis.FindRegionAt(begin, stack_effect, context.random.DrawBelow(4));
    if (region && region->size() > 1 &&
        (!region->needs_empty_stack || context.analysis.depth(context.site) == 0) &&
        std::none_of(&from->code[region->begin], &from->code[region->end],
                     DependsOnEnclosingFunction)) {
      context.snippet.AppendRegion(*from, *region);
    }
  }
  if (context.snippet.size() == 0 || !ImportSnippet(context)) return false;
  std::vector<LocalId> locals(from->local_count, kNoLocal);
  RenumberSnippet(context, [&](LocalId local) {
    if (locals[local] == kNoLocal) {
      const bool needs_new_local = analysis.is_reserved(local) || local >= from->local_names.size();
      locals[local] = needs_new_local ? context.AllocateLocal() : context.ChooseLocal();
    }
    return locals[local];
  });
  return true;
}

// Imports the donor's declaration `name`, and returns its new name.
std::optional<StringId> ImportDeclaration(MutationContext& context, StringId name) {
  context.snippet.Emit(Op::kString).set_name(name);
  if (!ImportSnippet(context)) return std::nullopt;
  const StringId new_name = context.snippet.body().code.front().name();
  context.snippet.Clear();
  return new_name;
}

// PushArguments() supports neither inout nor named parameters.
bool HasOnlyPlainParams(const Func& func) {
  return std::ranges::none_of(func.params,
                              [](const Param& param) { return param.is_inout || param.is_named; });
}

uint32_t CountRequiredArguments(const Func& func) {
  return static_cast<uint32_t>(std::ranges::count_if(
      func.params, [](auto& p) { return p.default_entry == kNoInstr && !p.is_variadic; }));
}

void PushArguments(MutationContext& context, const Func& callee) {
  for (uint32_t remaining = CountRequiredArguments(callee); remaining > 0; --remaining)
    PushValue(context);
}

const Func* FindConstructor(const Pool& pool, const Class& cls) {
  for (const Func& method : cls.methods) {
    if (pool.text(method.name) == "__construct") return &method;
  }
  return nullptr;
}

void PushObject(MutationContext& context, StringId name, const Func* constructor) {
  Snippet& code = context.snippet;
  code.Emit(Op::kNewObjD).set_class_name(name);
  code.Emit(Op::kDup);
  code.Emit(Op::kNullUninit);
  if (constructor != nullptr) PushArguments(context, *constructor);
  code.EmitCall(
      Op::kFCallCtor,
      {.argument_count = constructor != nullptr ? CountRequiredArguments(*constructor) : 0});
  code.Emit(Op::kPopC);
  code.Emit(Op::kLockObj);
}

}  // namespace

bool SpliceCode(MutationContext& context) {
  if (!context.FindStatementBoundary() || !ImportRegion(context, StackEffect::kNone)) return false;
  InsertInTryBlock(context);
  return true;
}

bool SpliceValue(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kValue);
  if (!region || !ImportRegion(context, StackEffect::kValue)) return false;
  context.ReplaceRegion(*region);
  return true;
}

bool SpliceFunction(MutationContext& context) {
  const Unit& unit = context.random.PickFrom(context.donor->units);
  if (unit.functions.empty() || !context.FindStatementBoundary()) return false;
  const Func& callee = context.random.PickFrom(unit.functions);
  const std::optional<StringId> name =
      HasOnlyPlainParams(callee) ? ImportDeclaration(context, callee.name) : std::nullopt;
  if (!name) return false;
  ConsumeValue(context, [&] {
    PushCall(context, *name, CountRequiredArguments(callee),
             [&] { PushArguments(context, callee); });
  });
  InsertInTryBlock(context);
  return true;
}

// Instantiates a class of the donor, and consumes the object or the result of one of its methods.
bool SpliceClass(MutationContext& context) {
  const Unit& unit = context.random.PickFrom(context.donor->units);
  if (unit.classes.empty() || !context.FindStatementBoundary()) return false;
  const Pool& from = *context.donor->pool;
  const Class& cls = context.random.PickFrom(unit.classes);
  if (cls.attrs.has_any({Attr::kAbstract, Attr::kInterface, Attr::kTrait, Attr::kEnum}) ||
      from.text(cls.parent) == "Closure") {
    return false;
  }
  const std::optional<StringId> name = ImportDeclaration(context, cls.name);
  if (!name) return false;
  const Func* method = cls.methods.empty() ? nullptr : &context.random.PickFrom(cls.methods);
  ConsumeValue(context, [&] {
    PushObject(context, *name, FindConstructor(from, cls));
    if (method == nullptr || method->attrs.has(Attr::kStatic) || !HasOnlyPlainParams(*method) ||
        absl::StartsWith(from.text(method->name), "86")) {
      return;
    }
    context.snippet.Emit(Op::kNullUninit);
    PushArguments(context, *method);
    context.snippet
        .EmitCall(Op::kFCallObjMethodD, {.argument_count = CountRequiredArguments(*method)})
        .set_name(context.pool().Intern(from.text(method->name)));
  });
  InsertInTryBlock(context);
  return true;
}

}  // namespace hhfuzz::mutate
