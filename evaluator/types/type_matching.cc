// Tests values against resolved type structures.

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/types/generics.h"
#include "evaluator/types/hints.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

// Ordered, so that the worst of several is their maximum.
enum class MatchResult : uint8_t { kMatch, kSoftMismatch, kMismatch };

MatchResult MatchIf(bool is_match) {
  return is_match ? MatchResult::kMatch : MatchResult::kMismatch;
}
MatchResult ApplySoftness(MatchResult match_result, bool is_soft) {
  return match_result == MatchResult::kMismatch && is_soft ? MatchResult::kSoftMismatch
                                                           : match_result;
}

// `is` and `as` are strict. A hint ignores the generics that are not reified, and what is inside a
// shape or a tuple.
class Matcher {
 public:
  Matcher(Machine& m, bool is_strict, bool is_shallow, Mismatch* mismatch)
      : m_(m), is_strict_(is_strict), is_shallow_(is_shallow), mismatch_(mismatch) {}

  Result<MatchResult> Match(const Value& value, TypeStructure type) {
    if (value.is_null() && type.Flag("nullable")) return MatchResult::kMatch;
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.Charge(1));
    HH_TRY(match_result, MatchKind(value, type));
    if (*match_result == MatchResult::kMatch) return match_result;
    if (mismatch_ != nullptr) {
      if (mismatch_->given.empty()) mismatch_->given = DescribeType(value);
      if (mismatch_->expected.empty()) mismatch_->expected = TypeName(type);
    }
    return ApplySoftness(*match_result, type.Flag("soft"));
  }

 private:
  Result<MatchResult> MatchKind(const Value& value, TypeStructure type) {
    const auto among = [&](KindSet kinds) { return MatchIf(Has(kinds, value)); };
    constexpr KindSet kVecOrDict = MakeKindSet(Kind::kVec, Kind::kDict);
    switch (type.kind()) {
      case TypeKind::kVoid:
      case TypeKind::kNull:
        return MatchIf(value.is_null());
      case TypeKind::kNonNull:
        return MatchIf(!value.is_null());
      case TypeKind::kInt:
        return MatchIf(value.is_int());
      case TypeKind::kBool:
        return MatchIf(value.is_bool());
      case TypeKind::kFloat:
        return MatchIf(value.is_double());
      case TypeKind::kNum:
        return among(MakeKindSet(Kind::kInt, Kind::kDouble));
      case TypeKind::kArrayKey:
        return among(kKeyKinds | kClassKinds);
      case TypeKind::kString:
        return MatchIf(IsStringish(value));
      case TypeKind::kDarray:
        return among(is_strict_ ? MakeKindSet(Kind::kDict) : kVecOrDict);
      case TypeKind::kVarray:
        return among(is_strict_ ? MakeKindSet(Kind::kVec) : kVecOrDict);
      case TypeKind::kVarrayOrDarray:
      case TypeKind::kVecOrDict:
        return among(kVecOrDict);
      case TypeKind::kDict:
        return MatchIf(value.is_dict());
      case TypeKind::kVec:
        return MatchIf(value.is_vec());
      case TypeKind::kKeyset:
        return MatchIf(value.is_keyset());
      case TypeKind::kAnyArray:
        return MatchIf(value.is_array());
      case TypeKind::kObject:
        return MatchIf(value.is_object());
      case TypeKind::kClassPointer:
        HH_DO(m_.Raise(Severity::kWarning, "Using TypeStructure to check class type"));
        return among(kClassKinds);
      case TypeKind::kClassOrClassname:
        HH_DO(m_.Raise(Severity::kWarning, "Using TypeStructure to check class_or_classname type"));
        return MatchIf(IsStringish(value));
      case TypeKind::kUnion:
        return MatchUnion(value, type);
      case TypeKind::kEnum:
        return MatchEnum(value, type);
      case TypeKind::kTrait:
      case TypeKind::kClass:
      case TypeKind::kInterface:
      case TypeKind::kXhp:
        return MatchClass(value, type);
      case TypeKind::kTuple:
        if (!value.is_vec() || is_shallow_) return MatchIf(value.is_vec());
        return MatchTuple(value, type.List("elem_types"));
      case TypeKind::kShape:
        if (!value.is_dict() || is_shallow_) return MatchIf(value.is_dict());
        return MatchShape(value, type);
      case TypeKind::kMixed:
      case TypeKind::kDynamic:
      case TypeKind::kFunction:
      case TypeKind::kTypeVar:
      case TypeKind::kRecursiveUnion:
        return MatchResult::kMatch;
      case TypeKind::kResource:
      case TypeKind::kNothing:
      case TypeKind::kNoReturn:
      case TypeKind::kUnresolved:
      case TypeKind::kTypeAccess:
      case TypeKind::kReified:
      case TypeKind::kInvalid:
        break;
    }
    return MatchResult::kMismatch;
  }

  // A mismatch is that of the whole union, so its members record none.
  Result<MatchResult> MatchUnion(const Value& value, TypeStructure type) {
    Matcher member_matcher(m_, is_strict_, is_shallow_, nullptr);
    MatchResult best = MatchResult::kMismatch;
    for (const Value& member : type.List("union_types")) {
      HH_TRY(match_result, member_matcher.Match(value, TypeStructure(member)));
      best = std::min(best, *match_result);
      if (best == MatchResult::kMatch) break;
    }
    return best;
  }

  Result<MatchResult> MatchEnum(const Value& value, TypeStructure type) {
    const LinkedClass* cls = m_.definitions.FindClass(type.Text("classname"));
    if (!is_strict_) return MatchIf(Has(cls != nullptr ? cls->enum_kinds : kKeyKinds, value));
    if (cls == nullptr) return MatchResult::kMismatch;
    HH_TRY(has, EnumHasValue(m_, *cls, value));
    return MatchIf(*has);
  }

  Result<MatchResult> MatchClass(const Value& value, TypeStructure type) {
    const LinkedClass* cls = m_.definitions.FindClass(type.Text("classname"));
    if (cls == nullptr) return MatchResult::kMismatch;
    HH_TRY(is_instance, IsInstance(m_, value, *cls));
    if (!*is_instance || !value.is_object() || !type.Has("generic_types")) {
      return MatchIf(*is_instance);
    }
    const absl::Span<const Value> expected_type = type.List("generic_types");
    if (!cls->is_reified) {
      return MatchIf(!is_strict_ || std::ranges::all_of(expected_type, [](const Value& t) {
        return TypeStructure(t).IsWildcard();
      }));
    }
    HH_TRY(generics, GetGenerics(m_, *cls, value.as_object()));
    const absl::Span<const Value> actual = generics.as_array().elements();
    if (actual.size() != expected_type.size()) return MatchResult::kMismatch;
    MatchResult match_result = MatchResult::kMatch;
    for (size_t i = 0; i < expected_type.size() && match_result != MatchResult::kMismatch; ++i) {
      const TypeStructure generic(expected_type[i]);
      if (generic.IsWildcard()) continue;
      HH_TRY(same, SameType(TypeStructure(actual[i]), generic));
      const bool only_warns = i < cls->generics.size() && cls->generics[i].only_warns;
      match_result =
          std::max(match_result, ApplySoftness(*same, only_warns || generic.Flag("soft")));
    }
    return match_result;
  }

  MatchResult WrongSize(const Value& array) {
    if (mismatch_ != nullptr) {
      mismatch_->given = absl::StrCat(DescribeType(array), " of length ", array.as_array().size());
    }
    return MatchResult::kMismatch;
  }

  MatchResult At(const Value& key, MatchResult match_result) {
    if (match_result != MatchResult::kMatch && mismatch_ != nullptr) {
      mismatch_->path.insert(
          0, key.is_int() ? absl::StrCat("[", key.as_int(), "]")
                          : absl::StrCat("[\"",
                                         absl::StrReplaceAll(absl::CEscape(key.as_string().view()),
                                                             {{"\\'", "'"}}),
                                         "\"]"));
    }
    return match_result;
  }

  Result<MatchResult> MatchTuple(const Value& tuple, absl::Span<const Value> types) {
    const absl::Span<const Value> elements = tuple.as_array().elements();
    if (elements.size() != types.size()) return WrongSize(tuple);
    MatchResult match_result = MatchResult::kMatch;
    for (size_t i = 0; i < types.size() && match_result != MatchResult::kMismatch; ++i) {
      HH_TRY(element, Match(elements[i], TypeStructure(types[i])));
      match_result = std::max(match_result, At(Value::Int(static_cast<int64_t>(i)), *element));
    }
    return match_result;
  }

  static bool IsOptional(const Value& field) {
    return TypeStructure(field).Flag("optional_shape_field");
  }

  Result<MatchResult> MatchShape(const Value& shape, TypeStructure type) {
    const Array& dict = shape.as_array();
    const bool is_open = type.Flag("allows_unknown_fields");
    const Array* fields = type.fields();
    if (fields == nullptr) return MatchIf(is_open || dict.empty());
    uint32_t required = 0;
    for (uint32_t at = fields->first(); at != fields->end(); at = fields->next(at)) {
      if (!IsOptional(fields->value_at(at))) ++required;
    }
    if (dict.size() < required || (!is_open && dict.size() > fields->size())) {
      return WrongSize(shape);
    }
    MatchResult match_result = MatchResult::kMatch;
    uint32_t known = 0;
    for (uint32_t at = fields->first();
         at != fields->end() && match_result != MatchResult::kMismatch; at = fields->next(at)) {
      const Value key = fields->key_at(at);
      if (const Value* element = dict.Find(key)) {
        ++known;
        HH_TRY(field, Match(*element, TypeStructure(fields->value_at(at)).Unwrapped()));
        match_result = std::max(match_result, At(key, *field));
      } else if (!IsOptional(fields->value_at(at))) {
        match_result = At(key, MatchResult::kMismatch);
      }
    }
    return is_open || known == dict.size() ? match_result : MatchResult::kMismatch;
  }

  // Whether an object's generic, `actual`, matches `expected_type`.
  Result<MatchResult> SameType(TypeStructure actual, TypeStructure expected_type) {
    if (!actual.exists() || !expected_type.exists())
      return MatchIf(actual.exists() == expected_type.exists());
    if (!is_strict_ && actual.IsWildcard()) return MatchResult::kMatch;
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.Charge(1));
    if (actual.Has("case_type") || expected_type.Has("case_type"))
      return SameCaseType(actual, expected_type);
    switch (expected_type.kind()) {
      case TypeKind::kClass:
      case TypeKind::kInterface:
      case TypeKind::kXhp:
        return SameClass(actual, expected_type);
      case TypeKind::kTuple:
        return SameLists(actual.List("elem_types"), expected_type.List("elem_types"), nullptr);
      case TypeKind::kShape:
        return SameShape(actual, expected_type);
      case TypeKind::kTypeVar:
        return MatchIf(expected_type.IsWildcard() ||
                       Identical(actual.value(), expected_type.value()));
      case TypeKind::kFunction: {
        HH_TRY(result, SameType(actual.Child("return_type"), expected_type.Child("return_type")));
        if (*result != MatchResult::kMatch) return result;
        HH_TRY(params,
               SameLists(actual.List("param_types"), expected_type.List("param_types"), nullptr));
        if (*params != MatchResult::kMatch) return params;
        return SameType(actual.Child("variadic_type"), expected_type.Child("variadic_type"));
      }
      case TypeKind::kTypeAccess:
      case TypeKind::kTrait:
      case TypeKind::kReified:
      case TypeKind::kUnresolved:
        if (Identical(actual.value(), expected_type.value())) return MatchResult::kMatch;
        return m_.Fatal("Invalid generics for type structure");
      default:
        break;
    }
    if (expected_type.Flag("nullable")) {
      return MatchIf(actual.kind() == expected_type.kind() || actual.kind() == TypeKind::kNull);
    }
    return MatchIf(HasFieldsOf(actual, expected_type, "soft") &&
                   HasFieldsOf(expected_type, actual, "alias"));
  }

  // Whether `type` has each field of `other` that affects type identity, except `ignored`.
  static bool HasFieldsOf(TypeStructure type, TypeStructure other, absl::string_view ignored) {
    const Array& dict = other.value().as_array();
    for (uint32_t at = dict.first(); at != dict.end(); at = dict.next(at)) {
      const Value key = dict.key_at(at);
      const absl::string_view field = key.is_string() ? key.as_string().view() : "";
      if (field == ignored || field == "alias" || field == "optional_shape_field") continue;
      const Value* own = type.value().as_array().Find(key);
      if (own == nullptr || !Identical(*own, dict.value_at(at))) return false;
    }
    return true;
  }

  // Case types are nominal.
  Result<MatchResult> SameCaseType(TypeStructure actual, TypeStructure expected_type) {
    const Array* arguments = actual.FindDict("typevar_types");
    const Array* expected_arguments = expected_type.FindDict("typevar_types");
    if (!absl::EqualsIgnoreCase(actual.Text("case_type"), expected_type.Text("case_type")) ||
        (arguments == nullptr) != (expected_arguments == nullptr))
      return MatchResult::kMismatch;
    if (arguments == nullptr) return MatchResult::kMatch;
    for (uint32_t at = arguments->first(); at != arguments->end(); at = arguments->next(at)) {
      HH_TRY(same, SameType(TypeStructure(arguments->value_at(at)),
                            TypeStructure(expected_arguments->Find(arguments->key_at(at)))));
      if (*same != MatchResult::kMatch) return same;
    }
    return MatchResult::kMatch;
  }

  Result<MatchResult> SameClass(TypeStructure actual, TypeStructure expected_type) {
    const absl::string_view name = actual.Text("classname");
    if (name.empty() || !absl::EqualsIgnoreCase(name, expected_type.Text("classname")))
      return MatchResult::kMismatch;
    if (!actual.Has("generic_types")) {
      return MatchIf(!is_strict_ || Identical(actual.value(), expected_type.value()));
    }
    if (!expected_type.Has("generic_types")) return MatchResult::kMismatch;
    const LinkedClass* cls = is_strict_ ? nullptr : m_.definitions.FindClass(name);
    if (cls != nullptr && !cls->is_reified && m_.semantics().nested_erased_generics_are_compared)
      cls = nullptr;
    return SameLists(actual.List("generic_types"), expected_type.List("generic_types"), cls);
  }

  // With `cls`, these are its generics, of which only the reified ones count.
  Result<MatchResult> SameLists(absl::Span<const Value> actual,
                                absl::Span<const Value> expected_type, const LinkedClass* cls) {
    if (actual.size() != expected_type.size()) return MatchResult::kMismatch;
    if (cls != nullptr && cls->generics.size() != expected_type.size()) {
      return MatchIf(cls->generics.empty());
    }
    MatchResult match_result = MatchResult::kMatch;
    for (size_t i = 0; i < expected_type.size() && match_result != MatchResult::kMismatch; ++i) {
      if (cls != nullptr && !cls->generics[i].is_reified) continue;
      const TypeStructure type(expected_type[i]);
      HH_TRY(same, SameType(TypeStructure(actual[i]), type));
      const bool is_soft = cls != nullptr && (cls->generics[i].only_warns || type.Flag("soft"));
      match_result = std::max(match_result, ApplySoftness(*same, is_soft));
    }
    return match_result;
  }

  Result<MatchResult> SameShape(TypeStructure actual, TypeStructure expected_type) {
    const Array* have = actual.fields();
    const Array* fields = expected_type.fields();
    if (have == nullptr || fields == nullptr || have->size() != fields->size() ||
        actual.Flag("allows_unknown_fields") != expected_type.Flag("allows_unknown_fields")) {
      return MatchResult::kMismatch;
    }
    MatchResult match_result = MatchResult::kMatch;
    for (uint32_t at = fields->first();
         at != fields->end() && match_result != MatchResult::kMismatch; at = fields->next(at)) {
      const Value* field = have->Find(fields->key_at(at));
      if (field == nullptr || IsOptional(*field) != IsOptional(fields->value_at(at))) {
        return MatchResult::kMismatch;
      }
      const TypeStructure type = TypeStructure(fields->value_at(at)).Unwrapped();
      HH_TRY(same, SameType(TypeStructure(field).Unwrapped(), type));
      match_result = std::max(match_result, ApplySoftness(*same, type.Flag("soft")));
    }
    return match_result;
  }

  Machine& m_;
  bool is_strict_;
  bool is_shallow_;
  Mismatch* mismatch_;
};

bool CheckTestable(Machine& m, TypeStructure type, bool allows_wildcard) {
  const Host::Nesting nesting(m);
  HH_DO(nesting.Check() && m.Charge(1));
  const auto refuse = [&](absl::string_view what) {
    return m.Fatal(absl::StrCat("\"is\" and \"as\" operators cannot be used with ", what));
  };
  const auto check_list = [&](absl::string_view field, bool wildcards) {
    const absl::Span<const Value> list = type.List(field);
    return std::ranges::all_of(
        list, [&](const Value& part) { return CheckTestable(m, TypeStructure(part), wildcards); });
  };
  switch (type.kind()) {
    case TypeKind::kEnum:
    case TypeKind::kClass:
    case TypeKind::kInterface:
      if (type.Has("with_refinements")) return refuse("a type with refinements");
      return check_list("generic_types", true);
    case TypeKind::kUnion:
      return check_list("union_types", allows_wildcard);
    case TypeKind::kRecursiveUnion:
      return refuse("a recursive case type");
    case TypeKind::kClassPointer:
      return refuse("a class type");
    case TypeKind::kClassOrClassname:
      return refuse("a class_or_classname type");
    case TypeKind::kTuple:
      return check_list("elem_types", allows_wildcard);
    case TypeKind::kShape:
      if (const Array* fields = type.fields()) {
        for (uint32_t at = fields->first(); at != fields->end(); at = fields->next(at)) {
          HH_DO(CheckTestable(m, TypeStructure(fields->value_at(at)).Unwrapped(), allows_wildcard));
        }
      }
      return true;
    case TypeKind::kFunction:
      return refuse("a function");
    case TypeKind::kTypeVar:
      if (allows_wildcard && type.IsWildcard()) return true;
      return refuse("a generic type");
    case TypeKind::kTrait:
      return refuse("a trait");
    case TypeKind::kReified:
      return refuse("incomplete type structures");
    default:
      return true;
  }
}

}  // namespace

bool CheckTestable(Machine& m, TypeStructure type) { return CheckTestable(m, type, false); }

Result<bool> IsOfType(Machine& m, const Value& value, TypeStructure type, bool shallow,
                      Mismatch* mismatch) {
  const bool is_strict = !shallow || !m.semantics().shallow_type_tests_match_hints;
  HH_TRY(match_result, Matcher(m, is_strict, shallow, mismatch).Match(value, type));
  return *match_result == MatchResult::kMatch;
}

Result<bool> SatisfiesReifiedHint(Machine& m, const Value& value, TypeStructure type,
                                  bool& only_warn) {
  HH_TRY(match_result, Matcher(m, false, true, nullptr).Match(value, type));
  only_warn = *match_result == MatchResult::kSoftMismatch;
  return *match_result == MatchResult::kMatch;
}

}  // namespace hhfuzz::eval
