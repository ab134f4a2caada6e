#include "evaluator/types/hints.h"

#include <algorithm>
#include <bit>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"

namespace hhfuzz::eval {
namespace {

using Test = HintMeaning::Test;

bool IsBound(const LinkedHint& hint) { return hint.flags.has(HintFlag::kUpperBound); }
bool IsIgnored(const Machine& m, const LinkedHint& hint) {
  return IsBound(hint) && m.options().enforce_generics_ub <= 0;
}

// The tests that do not depend on the context of the hint.
Result<bool> PassesTest(Machine& m, const HintMeaning& meaning, const Value& value) {
  if (meaning.test == Test::kCallable) return m.IsCallable(value);
  if (meaning.test == Test::kUnion) {
    for (const HintMeaning& member : meaning.alias->tested_members) {
      HH_TRY(passes, PassesTest(m, member, value));
      if (*passes) return true;
    }
  }
  return meaning.test == Test::kInstance && value.is_object() &&
         GetLinkedClass(value.as_object()).IsSubtypeOf(*meaning.cls);
}

// Returns what is checked, such as "property p".
using DescribeUse = absl::FunctionRef<std::string()>;

// `context` is the class that `this` means.
Result<bool> Accepts(Machine& m, const LinkedHint& hint, Value& value, const LinkedClass* context,
                     DescribeUse describe_use) {
  if (Has(hint.meaning.kinds, value)) return true;
  const HintMeaning meaning = m.definitions.Resolve(hint);
  if (Has(meaning.kinds, value)) return true;
  if (IsClassPointer(value) && (meaning.kinds & MakeKindSet(Kind::kString)) != 0) {
    if (m.options().class_string_hint_notices) {
      HH_DO(m.Raise(
          Severity::kNotice,
          "Implicit Class to string conversion for " +
              (m.semantics().hint_conversion_notice_names_use ? describe_use() : "type-hint")));
    }
    if (IsClassPointer(value)) value = Value::Of(StringOf(value));
    return true;
  }
  if (hint.meaning.test == Test::kThis && value.is_object()) {
    const LinkedClass& cls = GetLinkedClass(value.as_object());
    return &cls == context || (cls.is_mock && context != nullptr && cls.super() == context);
  }
  if (meaning.test == Test::kUnresolved) {
    HH_DO(CheckNotMissing(m, "alias", hint.name->view()) &&
          CheckNotMissing(m, "class", hint.name->view()));
  }
  return PassesTest(m, meaning, value);
}

// Calls refuse(hint) for the hint and each bound that does not accept `value`.
template <typename Refuse>
bool Check(Machine& m, const TypeCheck& check, Value& value, const LinkedClass* context,
           DescribeUse describe_use, Refuse refuse) {
  const auto check_one = [&](const LinkedHint& hint) -> bool {
    if (IsIgnored(m, hint)) return true;
    HH_TRY(accepted, Accepts(m, hint, value, context, describe_use));
    return *accepted || refuse(hint);
  };
  return check_one(check.hint) && std::ranges::all_of(check.bounds, check_one);
}

// In HHVM the bounds of a type parameter replace it.
std::vector<LinkedHint> ListHints(const TypeCheck& check) {
  return check.bounds.empty() ? std::vector{check.hint} : check.bounds;
}

bool IsExtended(const Machine& m, const LinkedHint& hint) {
  return hint.flags.has(HintFlag::kExtendedHint) || m.semantics().all_hints_are_extended;
}

bool OnlyWarns(const Machine& m, const LinkedHint& hint) {
  return hint.flags.has(HintFlag::kSoft) || (IsBound(hint) && m.options().enforce_generics_ub < 2);
}

std::string GetHintName(const Machine& m, const LinkedHint& hint) {
  absl::string_view name = hint.name->view();
  for (const absl::string_view plain : {"int", "num", "bool", "this", "null", "float", "string",
                                        "nonnull", "nothing", "resource", "noreturn", "arraykey"}) {
    if (absl::StartsWithIgnoreCase(name, "HH\\") && absl::EqualsIgnoreCase(name.substr(3), plain)) {
      name.remove_prefix(3);
    }
  }
  const bool shows_null = hint.flags.has(HintFlag::kDisplayNullable) && IsExtended(m, hint);
  return absl::StrCat(hint.flags.has(HintFlag::kSoft) ? "@" : "", shows_null ? "?" : "", name);
}

// "must be of type int, string given"
std::string FormatHintMismatch(const Machine& m, const LinkedHint& hint, absl::string_view relation,
                               const Value& value) {
  return absl::StrCat("must ", IsBound(hint) ? "be upper-bounded by" : relation, " ",
                      GetHintName(m, hint), ", ", DescribeType(value), " given");
}

std::string DescribeArgument(const CheckedCallee& callee, uint32_t position) {
  return absl::StrFormat("argument %d passed to %s()", position + 1,
                         NameIn(callee.func, callee.scope));
}

bool RefuseArgument(Machine& m, const CheckedCallee& callee, const LinkedHint& hint,
                    const Value& value, uint32_t position) {
  const std::string function = NameIn(callee.func, callee.scope);
  const bool is_extended = IsExtended(m, hint);
  const bool is_nullable = hint.flags.has(
      m.semantics().all_hints_are_extended ? HintFlag::kDisplayNullable : HintFlag::kNullable);
  const bool is_lenient_bound = IsBound(hint) && m.options().enforce_generics_ub < 2;
  std::string message;
  if (is_extended && (OnlyWarns(m, hint) || is_nullable)) {
    message = absl::StrFormat("Argument %d to %s() %s", position + 1, function,
                              FormatHintMismatch(m, hint, "be of type", value));
  } else {
    const LinkedClass* cls = m.definitions.FindClass(*hint.name);
    const bool is_interface = cls != nullptr && cls->is(Attr::kInterface);
    std::string error_message = FormatHintMismatch(
        m, hint, is_interface ? "implement interface" : "be an instance of", value);
    if (is_interface && IsBound(hint))
      error_message.insert(error_message.find(" by ") + 4, "interface ");
    message =
        absl::StrFormat("Argument %d passed to %s() %s", position + 1, function, error_message);
  }
  if (is_lenient_bound || (is_extended && OnlyWarns(m, hint))) {
    return m.Raise(Severity::kWarning, message);
  }
  return ArgumentError(m, m.semantics().parameter_errors_are_in_caller ? m.frame : m.frame - 1,
                       message);
}

bool ResultError(Machine& m, const LinkedHint& hint, absl::string_view message) {
  if (OnlyWarns(m, hint)) return m.Raise(Severity::kWarning, message);
  HH_DO(m.Raise(Severity::kRecoverableError, message));
  return m.Fatal("Error handler tried to recover from a return typehint violation");
}

bool PropertyError(Machine& m, bool is_soft, bool is_bound, absl::string_view message) {
  const RuntimeOptions& options = m.options();
  if (options.check_prop_type_hints == 1 || is_soft ||
      (is_bound && options.enforce_generics_ub < 2)) {
    return m.Raise(Severity::kWarning, message);
  }
  HH_DO(m.Raise(Severity::kRecoverableError, message));
  if (options.check_prop_type_hints < 3) return true;
  return m.Fatal("Error handler tried to recover from a property typehint violation");
}

bool IsSoft(const LinkedHint& hint) { return hint.flags.has(HintFlag::kSoft); }

bool NamesNonNull(const String& name) { return absl::EqualsIgnoreCase(name.view(), "HH\\nonnull"); }

// Whether `hint` is nonnull or an alias of it. Even if it is nullable, it then differs from mixed.
bool ResolvesToNonNull(const Machine& m, const LinkedHint& hint) {
  if (hint.meaning.test != Test::kUnresolved) return NamesNonNull(*hint.name);
  const String* name = hint.name;
  while (const LinkedAlias* alias = m.definitions.FindAlias(*name)) {
    if (!alias->decl->alternatives.empty()) return false;
    name = &m.string(alias->decl->hint.name);
    if (alias->decl->hint.flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant})) break;
  }
  return NamesNonNull(*name);
}

bool AreEquivalent(const Machine& m, const LinkedHint& a, const LinkedHint& b) {
  if (m.semantics().redeclared_hints_are_compared_as_sets &&
      ResolvesToNonNull(m, a) != ResolvesToNonNull(m, b)) {
    return false;
  }
  const HintMeaning meaning = m.definitions.Resolve(a);
  return IsSoft(a) == IsSoft(b) && meaning == m.definitions.Resolve(b) &&
         (meaning.test != Test::kUnresolved || a.name->EqualsIgnoringCase(*b.name));
}

std::string NameOrMixed(const Machine& m, const LinkedHint& hint) {
  const bool is_erased = hint.flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant});
  return hint.name->size() != 0 && !is_erased ? GetHintName(m, hint) : "mixed";
}

// The hint or the bounds of `property` that have no equivalent among those of `other`.
std::vector<LinkedHint> FindUnmatchedHints(const Machine& m, const LinkedProperty& property,
                                           const LinkedProperty& other) {
  const std::vector<LinkedHint> others = ListHints(*other.check);
  std::vector<LinkedHint> hints = ListHints(*property.check);
  std::erase_if(hints, [&](const LinkedHint& hint) {
    return std::ranges::any_of(others,
                               [&](const LinkedHint& o) { return AreEquivalent(m, hint, o); });
  });
  return hints;
}

bool CheckSameHintSets(Machine& m, const LinkedProperty& property,
                       const LinkedProperty& inherited) {
  const std::string name = absl::StrCat(property.cls->name->view(), "::", property.name->view());
  const absl::string_view parent = inherited.cls->name->view();
  for (const LinkedHint& hint : FindUnmatchedHints(m, inherited, property)) {
    if (hint.meaning.kinds == kAllKinds && !NamesNonNull(*hint.name)) continue;
    HH_DO(PropertyError(
        m, IsSoft(hint), IsBound(hint),
        absl::StrFormat("%s must have a type of %s as defined%s in %s", name, GetHintName(m, hint),
                        IsBound(hint) ? " by the upper-bound" : "", parent)));
  }
  for (const LinkedHint& hint : FindUnmatchedHints(m, property, inherited)) {
    HH_DO(PropertyError(
        m, IsSoft(hint), IsBound(hint),
        absl::StrFormat("%s includes a type%s of %s but has no equivalent definition in %s", name,
                        IsBound(hint) ? " upper-bound" : "", NameOrMixed(m, hint), parent)));
  }
  return true;
}

bool CheckBoundsCovered(Machine& m, const LinkedProperty& property, const LinkedProperty& other) {
  for (const LinkedHint& hint : FindUnmatchedHints(m, property, other)) {
    HH_DO(PropertyError(m, IsSoft(hint), true,
                        absl::StrFormat("Upper-bound %s of %s::%s has no equivalent upper-bound "
                                        "in %s",
                                        NameOrMixed(m, hint), property.cls->name->view(),
                                        property.name->view(), other.cls->name->view())));
  }
  return true;
}

}  // namespace

bool CheckArgument(Machine& m, const CheckedCallee& callee, const TypeCheck& check, Value& value,
                   uint32_t position) {
  return Check(
      m, check, value, callee.late_bound, [&] { return DescribeArgument(callee, position); },
      [&](const LinkedHint& hint) { return RefuseArgument(m, callee, hint, value, position); });
}

bool CheckNativeArgument(Machine& m, const CheckedCallee& callee, const TypeCheck& check,
                         Value& value, uint32_t position) {
  const auto describe_use = [&] { return DescribeArgument(callee, position); };
  return Check(
      m, check, value, callee.late_bound, describe_use, [&](const LinkedHint& hint) -> bool {
        const KindSet kinds = hint.meaning.kinds & ~MakeKindSet(Kind::kNull);
        std::string expected = GetHintName(m, hint);
        if (hint.meaning.test == Test::kUnresolved && !value.is_object()) expected = "object";
        if (std::has_single_bit(kinds)) {
          expected = std::string(DataTypeName(static_cast<Kind>(std::countr_zero(kinds))));
        }
        return m.Throw(
            "RuntimeException",
            absl::StrFormat("%s() expects parameter %d to be %s, %s given",
                            callee.func.name->view(), position + 1, expected,
                            value.is_array() ? ArrayTypeName(value) : DataTypeName(value.kind())));
      });
}

bool CheckInOutResult(Machine& m, const TypeCheck& check, Value& value, uint32_t position) {
  const auto describe_use = [&] {
    return absl::StrFormat("argument %d returned from %s() as an inout parameter", position + 1,
                           FrameName(*m.frame));
  };
  return Check(m, check, value, m.frame->late_bound(), describe_use, [&](const LinkedHint& hint) {
    return ResultError(
        m, hint,
        absl::StrFormat("Argument %d returned from %s() as an inout parameter %s", position + 1,
                        FrameName(*m.frame), FormatHintMismatch(m, hint, "be of type", value)));
  });
}

bool CheckResult(Machine& m, Value& value) {
  return Check(
      m, m.frame->func->return_check, value, m.frame->late_bound(),
      [&] { return absl::StrCat("return of ", FrameName(*m.frame), "()"); },
      [&](const LinkedHint& hint) { return RefuseResult(m, hint, value); });
}

bool CheckResultIsNotNull(Machine& m, const Instr& instr, const Value& value) {
  const auto check_one = [&](const LinkedHint& hint) -> bool {
    if (Has(hint.meaning.kinds, value) || hint.flags.has(HintFlag::kNullable)) return true;
    if (value.is_null()) return RefuseResult(m, hint, value);
    const HintMeaning meaning = m.definitions.Resolve(hint);
    if (Has(meaning.kinds, value)) return true;
    HH_TRY(passes, PassesTest(m, meaning, value));
    const bool is_this = meaning.test == Test::kThis && value.is_object() &&
                         LateBoundIn(value) == m.frame->late_bound();
    return *passes || is_this ||
           m.EndInUndefinedBehavior(instr, "the value is not null, and fails the return hint");
  };
  const TypeCheck& check = m.frame->func->return_check;
  return check_one(check.hint) && std::ranges::all_of(check.bounds, check_one);
}

bool RefuseResult(Machine& m, const LinkedHint& hint, const Value& value) {
  const LinkedFunc& func = *m.frame->func;
  std::string message =
      absl::StrCat("Value returned from ", func.is(FuncFlag::kAsync) ? "async " : "");
  if (func.is(FuncFlag::kClosureBody)) {
    absl::StrAppend(&message, "closure must be of type ", GetHintName(m, hint), ", ",
                    DescribeType(value), " given");
  } else {
    absl::StrAppend(&message, func.cls != nullptr ? "method " : "function ", func.FullName(), "() ",
                    FormatHintMismatch(m, hint, "be of type", value));
  }
  return ResultError(m, hint, message);
}

Failure ArgumentError(Machine& m, const Frame* frame, absl::string_view message) {
  HH_DO(RaiseIn(m, frame, Severity::kRecoverableError, message));
  return m.Fatal("Error handler tried to recover from typehint violation");
}

bool CheckPropertyValueSlow(Machine& m, const LinkedClass& cls, const LinkedProperty& property,
                            Value& value) {
  if (m.options().check_prop_type_hints <= 0) return true;
  const auto describe_use = [&] { return absl::StrCat("property ", property.name->view()); };
  return Check(m, *property.check, value, &cls, describe_use, [&](const LinkedHint& hint) {
    return PropertyError(
        m, IsSoft(hint), IsBound(hint),
        absl::StrFormat("%s '%s::%s' %s type %s, %s assigned",
                        property.is(Attr::kStatic) ? "Static property" : "Property",
                        property.cls->name->view(), property.name->view(),
                        IsBound(hint) ? "upper-bounded by" : "declared as", GetHintName(m, hint),
                        DescribeType(value)));
  });
}

bool CheckPropertyHintIsValid(Machine& m, const LinkedProperty& property) {
  const LinkedHint& hint = property.check->hint;
  if (hint.meaning.test != Test::kUnresolved || !m.semantics().property_hints_are_validated)
    return true;
  const LinkedAlias* alias = m.definitions.FindAlias(*hint.name);
  if (alias == nullptr) return true;
  const HintMeaning& meaning = alias->meaning;
  const bool is_invalid = meaning.test == Test::kUnion
                              ? std::ranges::contains(meaning.alias->tested_members,
                                                      Test::kCallable, &HintMeaning::test)
                              : meaning.test == Test::kCallable || meaning.test == Test::kNothing ||
                                    meaning.test == Test::kNoReturn;
  return !is_invalid || m.Fatal(absl::StrFormat(
                            "Invalid property type-hint for '%s::$%s' (via '%s')",
                            property.cls->name->view(), property.name->view(), hint.name->view()));
}

bool IsValidUncheckedLiteral(const Machine& m, const LinkedProperty& property) {
  if (m.options().check_prop_type_hints < 3 || property.initial.is_null_or_uninit()) return true;
  const auto accepts_literal = [&](const LinkedHint& hint) {
    return OnlyWarns(m, hint) || Has(m.definitions.Resolve(hint).kinds, property.initial);
  };
  return accepts_literal(property.check->hint) &&
         std::ranges::all_of(property.check->bounds, accepts_literal);
}

bool CheckPropertyUnset(Machine& m, const LinkedProperty& property) {
  const LinkedHint& hint = property.check->hint;
  if (m.options().check_prop_type_hints <= 0 || IsIgnored(m, hint) ||
      m.definitions.Resolve(hint).kinds == kAllKinds) {
    return true;
  }
  return PropertyError(m, IsSoft(hint), IsBound(hint),
                       absl::StrFormat("Unsetting property '%s::%s' with type annotation",
                                       property.cls->name->view(), property.name->view()));
}

bool CheckRedeclaredType(Machine& m, const LinkedProperty& property,
                         const LinkedProperty& inherited) {
  if (m.options().check_prop_type_hints <= 0) return true;
  if (m.semantics().redeclared_hints_are_compared_as_sets)
    return CheckSameHintSets(m, property, inherited);
  const LinkedHint& now = property.check->hint;
  const LinkedHint& before = inherited.check->hint;
  if (!AreEquivalent(m, now, before)) {
    HH_DO(PropertyError(
        m, IsSoft(now) && IsSoft(before), IsBound(now) || IsBound(before),
        absl::StrFormat("Type-hint of '%s::%s' must be %s%s (as in class %s), not %s",
                        property.cls->name->view(), property.name->view(),
                        IsBound(before) ? "upper-bounded by " : "", NameOrMixed(m, before),
                        inherited.cls->name->view(), NameOrMixed(m, now))));
  }
  if (m.options().enforce_generics_ub <= 0 ||
      (property.check->bounds.empty() && inherited.check->bounds.empty())) {
    return true;
  }
  return CheckBoundsCovered(m, property, inherited) && CheckBoundsCovered(m, inherited, property);
}

Result<bool> IsInstance(Machine& m, const Value& value, const LinkedClass& cls) {
  if (value.is_object()) return GetLinkedClass(value.as_object()).IsSubtypeOf(cls);
  if (!IsClassPointer(value)) return Has(cls.admitted_kinds, value);
  if ((cls.admitted_kinds & MakeKindSet(Kind::kString)) == 0) return false;
  HH_TRY(name, ClassToString(m, value, "instanceof"));
  return true;
}

}  // namespace hhfuzz::eval
