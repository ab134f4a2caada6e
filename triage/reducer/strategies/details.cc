// Strategies that make what is left easier to read.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/edit/literals.h"
#include "bytecode/edit/locals.h"
#include "bytecode/edit/names.h"
#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

// Offers ever simpler values for a literal. Of several that are taken, the last counts.
class LiteralShrinker {
 public:
  LiteralShrinker(Picker& picker, Pool& pool) : picker_(picker), pool_(pool) {}

  // Says whether it changed. A literal is at most kMaxLiteralDepth deep.
  bool Shrink(Value& value) {
    if (value.is_null_or_uninit()) return false;
    const Value old = value;
    if (old.is_array()) ShrinkArray(old.as_array(), value);
    if (old.is_string()) ShrinkString(old.as_string().view(), value);
    if (old.is_int() && old.as_int() / 2 != 0) OfferValue(Value::Int(old.as_int() / 2), value);
    if (old.is_double()) {
      OfferValue(Value::Double(1), value);
      OfferValue(Value::Double(0), value);
    }
    if (!old.is_bool()) {
      OfferValue(Value::Int(1), value);
      OfferValue(Value::Int(0), value);
    }
    OfferValue(Value::Null(), value);
    return !Identical(old, value);
  }

 private:
  void OfferValue(const Value& simpler, Value& value) {
    if (picker_.Take()) value = simpler;
  }

  void ShrinkString(absl::string_view text, Value& value) {
    if (text.empty()) return;
    const size_t half = text.size() / 2;
    for (const absl::string_view part :
         {text.substr(half), text.substr(0, half), absl::string_view("a"), absl::string_view()}) {
      if (picker_.Take()) value = Value::Of(pool_.string(pool_.Intern(part)));
    }
  }

  void ShrinkArray(const Array& array, Value& value) {
    std::vector<std::pair<Value, Value>> elements;
    bool changed = false;
    for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
      auto& [key, element] = elements.emplace_back(array.key_at(at), array.value_at(at));
      if (array.kind != Kind::kKeyset) changed |= Shrink(element);
    }
    picker_.Thin(elements);
    bool is_marked = array.has_legacy_mark();
    picker_.Reset(is_marked);
    if (!changed && elements.size() == array.size() && is_marked == array.has_legacy_mark()) return;

    Value result = Array::New(scratch_, array.kind);
    for (const auto& [key, element] : elements) {
      result.is_dict() ? Array::Set(scratch_, result, key, element)
                       : Array::Append(scratch_, result, element);
    }
    if (is_marked) Array::SetLegacyMark(scratch_, result, true);
    value = pool_.MakeStatic(result);
  }

  Picker& picker_;
  Pool& pool_;
  Heap scratch_;
};

void SimplifyCall(Picker& picker, CallArgs& call) {
  const CallFlags operands = {CallFlag::kUnpack, CallFlag::kGenerics};
  picker.Reset(call.flags, CallFlags::FromBits(call.flags.bits() & operands.bits()));
  picker.Reset(call.inout, StringId::kEmpty);
  picker.Reset(call.readonly, StringId::kEmpty);
  picker.Reset(call.context, StringId::kEmpty);
  picker.Reset(call.eager_target, kNoInstr);
  picker.Reset(call.argument_names, kNoArray);
}

void SimplifyImmediate(Picker& picker, Func& func, Imm imm, Instr& instr) {
  // The value 0 is LogAsDynamicCall, which today's HHVM lacks.
  if (imm == Imm::kIsLogAsDynamicCallOp) return;
  // An unchecked return promises a value that passes the hint.
  if (imm == Imm::kVerifyRetKind && HasReturnHint(func)) return;
  if (IsSubop(imm)) {
    picker.Reset(instr, Instr(instr).set_subop_number(imm, 0));
  } else if (imm == Imm::kClassHint) {
    picker.Reset(instr, Instr(instr).set_class_name(StringId::kEmpty));
  } else if (imm == Imm::kCount && instr.info().variable_input == 0) {
    picker.Reset(instr, Instr(instr).set_count(0));
  } else if (imm == Imm::kCall) {
    SimplifyCall(picker, func.calls[instr.call_index()]);
  } else if (imm == Imm::kLoop) {
    picker.Reset(func.loops[instr.loop_index()].key, kNoLocal);
    picker.Reset(func.loops[instr.loop_index()].base_const);
  }
}

// All instructions of a loop have the same flags, so `flag` goes from all that use one iterator.
void ClearLoopFlag(Picker& picker, Func& func, bool IterArgs::* flag) {
  std::map<uint32_t, bool> is_cleared;  // Keyed by iterator.
  for (Instr& instr : func.code) {
    if (!instr.info().has(Imm::kIterArgs)) continue;
    IterArgs args = instr.iter_args();
    if (!(args.*flag)) continue;
    if (!is_cleared.contains(args.iterator)) is_cleared[args.iterator] = picker.Take();
    args.*flag = !is_cleared[args.iterator];
    instr.set_iter_args(args);
  }
}

uint32_t IteratorsNeeded(const Func& func) {
  uint32_t count = 0;
  for (const Instr& instr : func.code) {
    if (ControlsLoop(instr)) count = std::max(count, func.iterator_of(instr) + 1);
  }
  return count;
}

// Gives each long name a short one that the program does not use yet.
class Renamer {
 public:
  Renamer(Picker& picker, Program& program) : picker_(picker), pool_(*program.pool) {
    // Some names ignore case.
    RemapNames(program, [this](StringId name) {
      if (IsShort(name)) taken_.insert(absl::AsciiStrToLower(pool_.text(name)));
      return name;
    });
  }

  void OfferRename(StringId name, absl::string_view stem) {
    // The language gives a meaning to names such as __invoke, 86pinit and 0ReifiedGenerics.
    const absl::string_view text = pool_.text(name);
    if (IsShort(name) || absl::StartsWith(text, "__") || absl::ascii_isdigit(text[0])) return;
    if (!offered_.insert(name).second || !picker_.Take()) return;
    std::string fresh(stem);
    for (int& number = next_number_[fresh]; !taken_.insert(absl::AsciiStrToLower(fresh)).second;) {
      fresh = absl::StrCat(stem, ++number);
    }
    new_names_[name] = pool_.Intern(fresh);
  }

  StringId operator()(StringId name) const {
    const auto found = new_names_.find(name);
    return found != new_names_.end() ? found->second : name;
  }

 private:
  bool IsShort(StringId name) const { return pool_.text(name).size() <= 4; }

  Picker& picker_;
  Pool& pool_;
  std::set<std::string> taken_;
  std::set<StringId> offered_;
  std::map<std::string, int> next_number_;
  std::map<StringId, StringId> new_names_;
};

}  // namespace

void ShrinkLiterals(Picker& picker, Program& program) {
  LiteralShrinker shrinker(picker, *program.pool);
  for (Unit& unit : program.units) {
    for (Constant& constant : unit.constants) shrinker.Shrink(constant.value);
    for (TypeAlias& alias : unit.aliases) shrinker.Shrink(alias.structure);
    for (Class& cls : unit.classes) {
      for (Property& property : cls.properties) shrinker.Shrink(property.initial);
      for (ClassConstant& constant : cls.constants) {
        if (constant.value) shrinker.Shrink(*constant.value);
      }
    }
  }
  for (Func* func : ListFuncs(program)) {
    for (Instr& instr : func->code) {
      std::optional<Value> value = LiteralOfInstr(*program.pool, instr);
      if (!value || !shrinker.Shrink(*value)) continue;
      instr = InstrOfLiteral(*program.pool, *value).set_line(instr.line());
    }
  }
}

void SimplifyImmediates(Picker& picker, Program& program) {
  for (Func* func : ListFuncs(program)) {
    ClearLoopFlag(picker, *func, &IterArgs::base_const);
    ClearLoopFlag(picker, *func, &IterArgs::with_keys);
    for (Instr& instr : func->code) {
      for (const Imm imm : instr.info().immediates()) SimplifyImmediate(picker, *func, imm, instr);
    }
  }
}

void RemoveUnusedLocals(Picker& picker, Program& program) {
  for (Func* func : ListFuncs(program)) {
    picker.Reset(func->iterator_count, IteratorsNeeded(*func));
    std::vector<bool> stays(func->local_count);
    RemapLocals(*func, [&](LocalId local) {
      stays[local] = true;
      return local;
    });
    for (LocalId local = 0; local < func->local_count; ++local) {
      stays[local] = stays[local] || local < func->params.size() || !picker.Take();
    }
    const auto count = static_cast<uint32_t>(std::ranges::count(stays, true));
    if (count == func->local_count) continue;
    MoveLocalsToEnd(*func, [&](LocalId local) { return !stays[local]; });
    func->local_count = count;
  }
}

// A listing has a .srcloc wherever the line changes.
void MergeLines(Picker& picker, Program& program) {
  for (Unit& unit : program.units) {
    for (Class& cls : unit.classes) {
      if (cls.lines.last != 0 && picker.Take()) cls.lines = {};
    }
  }
  for (Func* func : ListFuncs(program)) {
    if (func->lines.last != 0 && picker.Take()) func->lines = {};
    int32_t old_line = 0;
    int32_t new_line = 0;
    for (Instr& instr : func->code) {
      if (instr.line() != old_line && !picker.Take()) new_line = instr.line();
      old_line = instr.line();
      instr.set_line(new_line);
    }
  }
}

void ShortenNames(Picker& picker, Program& program) {
  Renamer renamer(picker, program);
  for (const Unit& unit : program.units) {
    for (const Constant& constant : unit.constants) renamer.OfferRename(constant.name, "K");
    for (const TypeAlias& alias : unit.aliases) renamer.OfferRename(alias.name, "T");
    for (const Class& cls : unit.classes) {
      renamer.OfferRename(cls.name, "C");
      for (const ClassConstant& constant : cls.constants) renamer.OfferRename(constant.name, "K");
      for (const Property& property : cls.properties) renamer.OfferRename(property.name, "p");
    }
  }
  ForEachFunc(program, [&](const Unit&, const Class* cls, const Func& func) {
    const char* stem = cls != nullptr ? "m" : "f";
    renamer.OfferRename(func.name, IsEntryPoint(*program.pool, func) ? "main" : stem);
    for (const StringId local : func.local_names) renamer.OfferRename(local, "v");
  });
  RemapNames(program, renamer);
  picker.Reset(program.units[0].path, program.pool->Intern("/main.php"));
}

}  // namespace hhfuzz::reduce
