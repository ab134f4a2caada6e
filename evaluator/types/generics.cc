#include "evaluator/types/generics.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/operators.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/types/hints.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

// `owner` is "Function f" or "Class C".
bool WarnOfErased(Machine& m, size_t position, absl::string_view owner) {
  return m.Raise(
      Severity::kWarning,
      absl::StrFormat("Generic at index %d to %s must be reified, erased given", position, owner));
}

template <typename Owner>
bool CheckGenerics(Machine& m, const std::vector<GenericInfo>& declared, const Array& given,
                   Owner owner) {
  if (declared.size() != given.size()) {
    if (given.empty() && AreAllSoft(declared)) return WarnOfErased(m, 0, owner());
    return m.Throw("BadMethodCallException",
                   absl::StrFormat("%s requires %d generics but %d given", owner(), declared.size(),
                                   given.size()));
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    if (!declared[i].is_reified || !TypeStructure(given.elements()[i]).IsWildcard()) continue;
    if (!declared[i].is_soft) {
      return m.Throw("BadMethodCallException",
                     absl::StrFormat("%s expects a reified generic at index %d", owner(), i));
    }
    HH_DO(WarnOfErased(m, i, owner()));
  }
  return true;
}

const Value* StoredGenerics(const LinkedClass& cls, const Object& object) {
  const LinkedProperty* property = cls.properties.Find(kGenericsProperty);
  if (property == nullptr || !GetLinkedClass(object).IsSubtypeOf(cls) || cls.is(Attr::kInterface)) {
    return nullptr;
  }
  const Value& generics = object.slots()[cls.properties.GetSlotIndex(*property)];
  return generics.is_vec() ? &generics : nullptr;
}

absl::Span<const Value> ListGenerics(const Object& object) {
  const Value* generics = StoredGenerics(GetLinkedClass(object), object);
  return generics != nullptr ? generics->as_array().elements() : absl::Span<const Value>();
}

// Whether the hint is a type parameter whose type the top frame knows.
bool IsReifiedTypeVar(const Machine& m, const LinkedHint& hint) {
  if (!hint.flags.has(HintFlag::kTypeVar)) return false;
  const Frame& frame = *m.frame;
  if (frame.func->is_reified || (frame.scope != nullptr && frame.scope->is_reified)) return true;
  if (!frame.func->is(FuncFlag::kClosureBody)) return false;
  const auto& captures = frame.func->owner()->properties;
  return std::ranges::any_of(captures, [](const LinkedProperty& capture) {
    return absl::StrContains(capture.name->view(), "__captured$reifiedgeneric$");
  });
}

Result<bool> PassesReifiedHint(Machine& m, const Value& value, const Value& type, bool is_type_var,
                               bool& only_warn) {
  if (!is_type_var) {
    if (!value.is_object()) return true;
    const LinkedClass& cls = GetLinkedClass(value.as_object());
    if (!cls.is_reified && !cls.has_reified_parent) return true;
  }
  Value resolved = type;
  if (value.is_object() && TypeStructure(type).kind() == TypeKind::kUnresolved) {
    std::string error;
    resolved = ResolveType(m, type, {m.frame->scope, m.frame->late_bound()}, error);
    if (resolved.failed()) return Failure{};
    only_warn = TypeStructure(type).Flag("soft");
    if (resolved.is_uninit()) return false;
  }
  return SatisfiesReifiedHint(m, value, TypeStructure(resolved), only_warn);
}

}  // namespace

bool AreAllSoft(const std::vector<GenericInfo>& generics) {
  return std::ranges::all_of(generics, [](const GenericInfo& generic) { return generic.is_soft; });
}

bool CheckCallGenerics(Machine& m, const LinkedFunc& func, Value& generics) {
  const auto owner = [&] { return "Function " + func.FullName(); };
  if (generics.is_vec()) return CheckGenerics(m, func.generics, generics.as_array(), owner);
  if (!AreAllSoft(func.generics)) return MissingGenerics(m, func);
  generics = Array::New(m.heap(), Kind::kVec);
  return WarnOfErased(m, 0, owner());
}

bool CheckClassGenerics(Machine& m, const LinkedClass& cls, const Array& generics) {
  return CheckGenerics(m, cls.generics, generics,
                       [&] { return absl::StrFormat("Class %s", cls.name->view()); });
}

Value RecordGenerics(Machine& m, const Instr& instr, const Value& generics) {
  if (!m.semantics().type_structure_operands_are_valid) return generics;
  const absl::Span<const Value> types = generics.as_array().elements();
  if (!std::ranges::all_of(types,
                           [](const Value& type) { return TypeStructure(type).Has("kind"); }))
    return m.EndInUndefinedBehavior(instr, "an element is no type structure");
  HH_TRY(name, m.NewString(absl::AsciiStrToLower(GenericsName(types, true))));
  Value& recorded = m.state.recorded_generics;
  if (recorded.is_uninit()) recorded = Array::New(m.heap(), Kind::kDict);
  const Value* earlier = recorded.as_array().Find(name);
  if (earlier == nullptr) {
    Value first = m.MakeStatic(generics);
    Array::Set(m.heap(), recorded, name, first);
    return first;
  }
  HH_TRY(are_equal, Compare(m, Op::kEq, *earlier, generics));
  if (are_equal.as_bool()) return *earlier;
  return m.EndInUndefinedBehavior(instr, "other generics were recorded under the same name");
}

bool CheckErasedConstruction(Machine& m, const LinkedClass& cls) {
  if (!AreAllSoft(cls.generics)) {
    return m.Fatal("Cannot create a new instance of a reified class without the reified generics");
  }
  return WarnOfErased(m, 0, absl::StrFormat("Class %s", cls.name->view()));
}

Failure MissingGenerics(Machine& m, const LinkedFunc& func) {
  return m.Throw(
      "BadMethodCallException",
      absl::StrFormat("Cannot call the reified function '%s' without the reified generics",
                      func.FullName()));
}

Value GetGenerics(Machine& m, const LinkedClass& cls, const Object& object) {
  if (!cls.is_reified)
    return m.Fatal("Cannot get reified generics property of a non reified class");
  const Value* generics = StoredGenerics(cls, object);
  return generics != nullptr ? *generics : Array::New(m.heap(), Kind::kVec);
}

std::string DescribeGenerics(const Object& object) {
  return GenericsName(ListGenerics(object), false);
}

std::string DescribeGenericsWithAliasArguments(const Object& object) {
  return GenericsName(ListGenerics(object), true);
}

bool CheckReifiedHint(Machine& m, const Value& value, const Value& type, LocalId param) {
  const LinkedFunc& func = *m.frame->func;
  const bool is_type_var =
      param == kNoLocal ? IsReifiedTypeVar(m, func.return_check.hint)
                        : param < func.decl->params.size() &&
                              IsReifiedTypeVar(m, {.flags = func.decl->params[param].hint.flags});
  bool only_warn = false;
  HH_TRY(passes, PassesReifiedHint(m, value, type, is_type_var, only_warn));
  if (*passes) return true;
  const std::string expected_type = TypeName(TypeStructure(type));
  const std::string message =
      param == kNoLocal
          ? absl::StrFormat("Value returned from function %s() must be of type %s, %s given",
                            FrameName(*m.frame), expected_type, DescribeType(value))
          : absl::StrFormat("Argument %d passed to %s() must be an instance of %s, %s given",
                            param + 1, FrameName(*m.frame), expected_type, DescribeType(value));
  if (only_warn) return m.Raise(Severity::kWarning, message);
  return ArgumentError(m, m.frame - 1, message);
}

}  // namespace hhfuzz::eval
