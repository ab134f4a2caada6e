// ConvertTo2026(), and its rules for declarations and options. Those for code are in
// convert_2026_code.cc and convert_2026_locals.cc.

#include "bytecode/dialects/convert_2026.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/dialects/convert_2026_code.h"
#include "bytecode/dialects/extended_hints.h"
#include "bytecode/dialects/features.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/ir/name_map.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {
namespace text {
namespace {

// An option that 2026 has removed can have only the value that it is fixed at, or the default of
// older semantics, which the listing's marker implies.
UnsupportedFeature FindRemovedOption(const Program& program) {
  const auto is_unsupported = [&](auto RuntimeOptions::* option) {
    return program.options.*option != GetDefaultOptions(*program.semantics).*option &&
           program.options.*option != GetDefaultOptions(kSemantics2026).*option;
  };
  if (is_unsupported(&RuntimeOptions::enforce_generics_ub)) {
    return "the option Eval.EnforceGenericsUB";
  }
  if (is_unsupported(&RuntimeOptions::log_known_methods_as_dynamic_calls)) {
    return "the option Eval.LogKnownMethodsAsDynamicCalls";
  }
  return std::nullopt;
}

// HHVM aborts unless __Reified comes with a name for each type parameter that it counts.
void NameTypeParameters(Pool& pool, const std::vector<UserAttribute>& user_attributes,
                        std::vector<StringId>& type_parameters) {
  const UserAttribute* reified = FindUserAttribute(pool, user_attributes, "__Reified");
  if (reified == nullptr || !type_parameters.empty()) return;
  const int64_t count = reified->arguments.as_array().elements().front().as_int();
  for (int64_t index = 0; index < count; ++index) {
    type_parameters.push_back(pool.Intern(absl::StrCat("__T", index)));
  }
}

void ConvertClass(Pool& pool, Class& cls) {
  NameTypeParameters(pool, cls.user_attributes, cls.type_parameters);
  // HHVM adds an empty 86reifiedinit to each root class without this attribute.
  const auto is_initializer = [&](const Func& method) {
    return pool.text(method.name) == "86reifiedinit";
  };
  if (cls.parent == StringId::kNone && std::ranges::any_of(cls.methods, is_initializer)) {
    cls.attrs.set(Attr::kNoReifiedInit);
  }
}

// 4.165 names a memoize wrapper's treatment of the implicit context by a string, and 2026 by a
// label.
UnsupportedFeature ConvertMemoizeArguments(Pool& pool, Func& func) {
  static constexpr absl::string_view kLabels[] = {"KeyedByIC", "MakeICInaccessible",
                                                  "NotKeyedByICAndLeakIC__DO_NOT_USE"};
  if (!func.flags.has(FuncFlag::kMemoizeWrapper)) return std::nullopt;
  for (UserAttribute& attribute : func.user_attributes) {
    const absl::string_view name = pool.text(attribute.name);
    const absl::Span<const Value> arguments = attribute.arguments.as_array().elements();
    if ((name != "__Memoize" && name != "__MemoizeLSB") || arguments.empty()) continue;
    const Value& argument = arguments.front();
    if (arguments.size() != 1 ||
        !(argument.is_string() || argument.kind() == Kind::kEnumClassLabel) ||
        !std::ranges::contains(kLabels, argument.as_string().view())) {
      return absl::StrCat("these arguments of ", name);
    }
    Heap heap;
    Value labels = Array::New(heap, Kind::kVec);
    Array::Append(heap, labels, Value::EnumClassLabel(argument.as_string()));
    attribute.arguments = pool.MakeStatic(labels);
  }
  return std::nullopt;
}

// A call checks every hint, so one that is not enforced has to go.
UnsupportedFeature DropUnenforcedHints(Func& func) {
  for (LocalId local = 0; local < func.params.size(); ++local) {
    Param& param = func.params[local];
    if (!param.hint.flags.has(HintFlag::kUnenforced)) continue;
    param.hint.flags.set(HintFlag::kUnenforced, false);
    if (param.is_variadic) continue;
    const auto uses_hint = [local](const Instr& instr) {
      const Op op = instr.op();
      return (op == Op::kVerifyParamType || op == Op::kVerifyParamTypeTS ||
              op == Op::kVerifyOutType) &&
             instr.local() == local;
    };
    if (std::ranges::any_of(func.code, uses_hint)) {
      return "a parameter hint that the function's code checks, and its call does not";
    }
    param.hint = {.user_name = param.hint.user_name};
  }
  return std::nullopt;
}

class ProgramConverter {
 public:
  explicit ProgramConverter(Program& program) : program_(program), pool_(*program.pool) {}

  UnsupportedFeature Run() {
    if (!program_.semantics->all_hints_are_extended &&
        !AreExtendedHintFlagsDerivable(program_.units)) {
      return "a soft or nullable hint whose extended_hint does not follow from its other flags";
    }
    UnsupportedFeature first = FindRemovedOption(program_);
    for (Unit& unit : program_.units) {
      for (Class& cls : unit.classes) ConvertClass(pool_, cls);
    }
    ForEachFunc(program_, [&](const Unit&, const Class* cls, Func& func) {
      if (first) return;
      first = ConvertFunc(cls, func);
      if (first) absl::StrAppend(&*first, ", in ", FormatFuncName(pool_, cls, func));
    });
    return first;
  }

 private:
  UnsupportedFeature ConvertFunc(const Class* cls, Func& func) {
    if (cls != nullptr && func.attrs.has(Attr::kBuiltin)) {
      if (pool_.text(func.name) != kReifiedCheckMethod) return "a builtin method";
      func.attrs.set(Attr::kBuiltin, false);
    }
    NameTypeParameters(pool_, func.user_attributes, func.type_parameters);
    if (UnsupportedFeature feature = ConvertMemoizeArguments(pool_, func)) return feature;
    DeclareReportedNames(pool_, func);
    if (UnsupportedFeature feature = ConvertCodeTo2026(pool_, program_.options, cls, func)) {
      return feature;
    }
    AdaptOperandsToAssembler(pool_, func);
    LayOutRegions(func);
    if (UnsupportedFeature feature = DropUnenforcedHints(func)) return feature;
    return RecordClosureCreations(func);
  }

  UnsupportedFeature RecordClosureCreations(const Func& func) {
    for (const Instr& instr : func.code) {
      if (instr.op() != Op::kCreateCl) continue;
      StringId& creator = closure_creators_[pool_.string(instr.class_name())];
      if (creator == StringId::kNone) creator = func.name;
      if (creator != func.name) return "a closure that two functions create";
    }
    return std::nullopt;
  }

  Program& program_;
  Pool& pool_;
  NameMap<StringId> closure_creators_;
};

}  // namespace
}  // namespace text

absl::Status ConvertTo2026(Program& program) {
  const text::UnsupportedFeature feature = text::ProgramConverter(program).Run();
  return feature ? UnsupportedIn2026Error(*feature) : absl::OkStatus();
}

absl::Status UnsupportedIn2026Error(absl::string_view unsupported_feature) {
  return absl::InvalidArgumentError(absl::StrCat("2026 has no form for ", unsupported_feature));
}

}  // namespace hhfuzz
