// The predicates of type hints and instance tests.

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/strip.h"
#include "optimizer/index/index.h"

namespace hhfuzz::opt {
namespace {

constexpr int kMaxExpandedNames = 64;

// The names omit their prefix "HH\".
constexpr std::pair<absl::string_view, Bits> kBuiltinHints[] = {
    {"int", kInt},
    {"string", kStr},
    {"bool", kBool},
    {"float", kDbl},
    {"vec", kVec},
    {"dict", kDict},
    {"keyset", kKeyset},
    {"mixed", kCell},
    {"num", kNum},
    {"arraykey", kArrayKey},
    {"nonnull", kInitCell & ~kNull},
    {"null", kNull},
    {"void", kNull},
    {"varray", kVec},
    {"darray", kDict},
    {"varray_or_darray", kVec | kDict},
    {"vec_or_dict", kVec | kDict},
    {"AnyArray", kArray},
    {"classname", kStringLike},
    {"class", kStringLike},
    {"class_or_classname", kStringLike},
    {"resource", kBottom},
    {"nothing", kBottom},
    {"noreturn", kBottom},
};

// The library's interfaces that values other than objects satisfy.
constexpr std::pair<absl::string_view, Bits> kOpenInterfaces[] = {
    {"HH\\Traversable", kArray}, {"HH\\KeyedTraversable", kArray},
    {"HH\\Container", kArray},   {"HH\\KeyedContainer", kArray},
    {"Stringish", kStr},         {"XHPChild", kArray | kStr | kNum},
};

Constraint MakeUndecidableConstraint() {
  return {.predicate = Predicate::Unknown(), .takes_classes = true};
}

// A failed check may only warn, or may not be made at all.
Constraint MakeUnenforcedConstraint() {
  return {.predicate = Predicate::Unknown(), .is_soft = true, .takes_classes = true};
}

bool EnforcesBounds(const RuntimeOptions& options) { return options.enforce_generics_ub >= 2; }

// Null unless `hint` names a type parameter in `list`.
const UpperBound* FindBounds(const TypeHint& hint, const std::vector<UpperBound>& list) {
  if (!hint.flags.has(HintFlag::kTypeVar)) return nullptr;
  const auto found = std::ranges::find(list, hint.name, &UpperBound::type_parameter);
  return found != list.end() ? &*found : nullptr;
}

// The objects that certainly pass, and those that may, with or without a class.
Type GetPassingObjects(const Predicate& test) {
  return (test.passes & kObj) != 0 ? kObj : test.objects_pass;
}
Type GetPossibleObjects(const Predicate& test) {
  return (test.may_pass & kObj) != 0 ? kObj : test.objects_may_pass;
}

// The predicate that holds if both do. It omits their `other_objects_pass`.
Predicate IntersectPredicates(TypeContext& context, const Predicate& a, const Predicate& b) {
  const Type passing = Intersection(context, GetPassingObjects(a), GetPassingObjects(b));
  return {.passes = a.passes & b.passes,
          .may_pass = a.may_pass & b.may_pass,
          .objects_pass = IsSubtype(context, passing, GetPassingObjects(b)) ? passing : kBottom,
          .objects_may_pass = Intersection(context, GetPossibleObjects(a), GetPossibleObjects(b))};
}

}  // namespace

Type Constraint::GetCheckedType(TypeContext& context, Type type) const {
  const Type kept = is_soft ? type : predicate.Passing(context, type);
  return takes_classes && type.Could(kClassLike) ? kept.Or(kStr) : kept;
}

Predicate Index::InstanceTest(const ClassInfo& cls) const {
  const Type instances = Type::SubclassOf(kObj, cls);
  Predicate test{.objects_pass = instances, .objects_may_pass = instances};
  if (!cls.is_library || !cls.is_interface) return test;
  if (HH_FAULT(context_->faults, InterfaceTestImpliesObject)) return test;
  for (const auto& [name, kinds] : kOpenInterfaces) {
    if (name == cls.name->view()) test.Accept(kinds);
  }
  if ((test.passes & kStr) != 0) test.may_pass |= kClassLike;
  return test;
}

// Unless its base type is a full hint, an enum takes ints or strings if that type is just that, and
// otherwise both.
Constraint Index::ResolveEnum(const ClassInfo& cls, int& remaining_names) const {
  if (semantics_->enum_base_is_a_full_hint)
    return ResolveNested(cls.decl->enum_type, remaining_names);
  const Predicate base =
      ResolveName(pool_->string(cls.decl->enum_type.name), {}, remaining_names).predicate;
  const Bits passes = base.passes & kArrayKey;
  const bool is_one_kind =
      (base.may_pass & ~kNull) == passes && passes != kBottom &&
      !cls.decl->enum_type.flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant});
  const Bits may_pass = is_one_kind ? passes : kArrayKey;
  return {.predicate = {.passes = passes, .may_pass = may_pass},
          .takes_classes = (may_pass & kStr) != 0};
}

Constraint Index::ResolveNested(const TypeHint& hint, int& remaining_names) const {
  if (hint.flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant}))
    return MakeUndecidableConstraint();
  Constraint constraint = ResolveName(pool_->string(hint.name), {}, remaining_names);
  if (hint.flags.has(HintFlag::kNullable)) constraint.predicate.Accept(kNull);
  return constraint;
}

// A case type takes what any of its members takes.
Constraint Index::ResolveAlias(const TypeAlias& alias, int& remaining_names) const {
  if (alias.alternatives.empty()) return ResolveNested(alias.hint, remaining_names);
  if (options_->treat_case_types_as_mixed) return {};
  Constraint all{.predicate = {}};
  absl::InlinedVector<Type, 4> passing_objects;
  for (size_t i = 0; i <= alias.alternatives.size(); ++i) {
    const Constraint one =
        ResolveNested(i == 0 ? alias.hint : alias.alternatives[i - 1], remaining_names);
    const Predicate& test = one.predicate;
    all.takes_classes = all.takes_classes || one.takes_classes;
    all.predicate.passes |= test.passes;
    all.predicate.may_pass |= test.may_pass;
    all.predicate.objects_may_pass =
        Union(*context_, all.predicate.objects_may_pass, test.objects_may_pass);
    if (!test.objects_pass.empty()) passing_objects.push_back(test.objects_pass);
    passing_objects.insert(passing_objects.end(), test.other_objects_pass.begin(),
                           test.other_objects_pass.end());
  }
  all.predicate.other_objects_pass = context_->arena.Copy<Type>(passing_objects);
  return all;
}

Constraint Index::ResolveName(const String& name, Scope scope, int& remaining_names) const {
  if (name.size() == 0) return {};
  absl::string_view text = name.view();
  if (absl::ConsumePrefix(&text, "HH\\")) {
    for (const auto& [builtin, kinds] : kBuiltinHints) {
      if (builtin != text) continue;
      return {.predicate = Predicate::OfKinds(kinds),
              .takes_classes = (kinds & kStringLike) == kStr};
    }
    if (text == "this" && scope.cls != nullptr) {
      const Type instances = Type::SubclassOf(kObj, *scope.cls);
      Type passing = instances.WithThis(!scope.cls->is_leaf);
      if (HH_FAULT(context_->faults, ThisHintMeansSelf)) passing = instances;
      return {{.objects_pass = passing, .objects_may_pass = instances}};
    }
  }
  if (--remaining_names < 0) return MakeUndecidableConstraint();
  if (const ClassInfo* cls = FindClass(name)) {
    if (cls->is_trait || cls->is_closure || cls->decl->attrs.has(Attr::kEnumClass))
      return MakeUndecidableConstraint();
    if (cls->decl->attrs.has(Attr::kEnum)) return ResolveEnum(*cls, remaining_names);
    const Predicate test = InstanceTest(*cls);
    return {.predicate = test, .takes_classes = (test.passes & kStr) != 0};
  }
  const TypeAlias* alias = FindAlias(name);
  return alias != nullptr ? ResolveAlias(*alias, remaining_names) : MakeUndecidableConstraint();
}

Constraint Index::Resolve(const TypeHint& hint, Scope scope) const {
  if (hint.flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant})) return {};
  int remaining_names = kMaxExpandedNames;
  Constraint constraint = ResolveName(pool_->string(hint.name), scope, remaining_names);
  constraint.is_soft = hint.flags.has_any({HintFlag::kSoft, HintFlag::kUnenforced}) ||
                       (hint.flags.has(HintFlag::kUpperBound) && !EnforcesBounds(*options_));
  if (HH_FAULT(context_->faults, NullableNumLosesNull) && constraint.predicate.passes == kNum) {
    return constraint;
  }
  if (hint.flags.has(HintFlag::kNullable)) constraint.predicate.Accept(kNull);
  return constraint;
}

Constraint Index::Resolve(const Property& property, const ClassInfo& source,
                          const ClassInfo& cls) const {
  if (options_->check_prop_type_hints <= 0) return {};
  const UpperBound* found = FindBounds(property.hint, source.decl->upper_bounds);
  return found == nullptr ? Resolve(property.hint, {&cls})
                          : ResolveBounds(property.hint, found->bounds, {&cls});
}

bool Index::MayHaveInvalidHint(const Property& property, const ClassInfo& source) const {
  if (!semantics_->property_hints_are_validated) return false;
  if (FindBounds(property.hint, source.decl->upper_bounds) != nullptr) return true;
  const TypeAlias* alias = FindAlias(pool_->string(property.hint.name));
  if (alias == nullptr) return false;
  int remaining_names = kMaxExpandedNames;
  const Predicate test = ResolveAlias(*alias, remaining_names).predicate;
  const bool may_be_callable = (test.may_pass & ~test.passes & kFunc) != 0;
  return may_be_callable || ((test.may_pass & ~kNull) == 0 && test.objects_may_pass.empty());
}

// A value is checked against each bound, which is nullable or soft if `hint` is.
Constraint Index::ResolveBounds(const TypeHint& hint, absl::Span<const TypeHint> bounds,
                                Scope scope) const {
  if (!EnforcesBounds(*options_)) return MakeUnenforcedConstraint();
  const HintFlags inherited = HintFlags(hint.flags).set(HintFlag::kTypeVar, false);
  Constraint all{.is_bounded = true};
  for (TypeHint bound : bounds) {
    bound.flags = HintFlags::FromBits(bound.flags.bits() | inherited.bits());
    const Constraint one = Resolve(bound, scope);
    all.predicate = bounds.size() == 1
                        ? one.predicate
                        : IntersectPredicates(*context_, all.predicate, one.predicate);
    all.is_soft = all.is_soft || one.is_soft;
    all.takes_classes = all.takes_classes || one.takes_classes;
  }
  // The name that one bound makes of a class must pass the others.
  if (!all.is_soft && (all.predicate.may_pass & kStr) == 0) all.takes_classes = false;
  return all;
}

// The bounds of a function's own type parameter hide those of its class's.
Constraint Index::ResolveBounded(const TypeHint& hint, const FuncInfo& func) const {
  const UpperBound* found = FindBounds(hint, func.decl->upper_bounds);
  if (found == nullptr && func.cls != nullptr &&
      !std::ranges::contains(func.decl->shadowed_type_parameters, hint.name)) {
    found = FindBounds(hint, func.cls->decl->upper_bounds);
  }
  return found == nullptr ? Resolve(hint, func.scope)
                          : ResolveBounds(hint, found->bounds, func.scope);
}

}  // namespace hhfuzz::opt
