// The `is` and `as` operators, whose types are dicts on the stack.

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/interp/type_checks/type_resolution.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

constexpr int kMaxMatchDepth = 8;
constexpr int kMaxMatchSteps = 256;

struct PlainKind {
  int64_t kind;
  Bits values;
  std::optional<IsTypeOp> test;
};

constexpr PlainKind kPlainKinds[] = {
    {0, kNull, IsTypeOp::kNull},
    {1, kInt, IsTypeOp::kInt},
    {2, kBool, IsTypeOp::kBool},
    {3, kDbl, IsTypeOp::kDbl},
    {4, kStringLike, IsTypeOp::kStr},
    {5, kBottom},
    {6, kNum},
    {7, kInt | kStringLike},
    {8, kBottom},
    {9, kInitCell},
    {19, kDict, IsTypeOp::kDict},
    {20, kVec, IsTypeOp::kVec},
    {21, kKeyset, IsTypeOp::kKeyset},
    {22, kVec | kDict},
    {23, kInitCell & ~kNull},
    {24, kDict, IsTypeOp::kDict},
    {25, kVec, IsTypeOp::kVec},
    {26, kVec | kDict},
    {27, kArray, IsTypeOp::kArrLike},
    {28, kNull, IsTypeOp::kNull},
    {29, kBottom},
    {30, kInitCell},
    {35, kObj, IsTypeOp::kObj},
};

const PlainKind* FindPlainKind(Interp& in, const Array& structure, bool is_shallow) {
  int64_t kind = GetStructureKind(structure);
  if (is_shallow && in.semantics().shallow_type_tests_match_hints &&
      (kind == kDarrayKind || kind == kVarrayKind)) {
    kind = kVecOrDictKind;
  }
  const auto* found = std::ranges::find_if(
      kPlainKinds, [kind](const PlainKind& plain) { return plain.kind == kind; });
  return found != std::end(kPlainKinds) ? found : nullptr;
}

// False if the flag is absent, and nothing if it is anything but true.
std::optional<bool> GetFlag(const Array& structure, absl::string_view name) {
  const Value* flag = structure.Find(name);
  if (flag == nullptr) return false;
  return flag->is_bool() && flag->as_bool() ? std::optional(true) : std::nullopt;
}

bool IsWildcard(const Value& type) {
  const bool is_generic = type.is_dict() && GetStructureKind(type.as_array()) == kGenericKind;
  const String* name = is_generic ? StringField(type.as_array(), "name") : nullptr;
  return name != nullptr && name->view() == "_";
}

bool NamesClass(int64_t kind) {
  return kind == kClassKind || kind == kInterfaceKind || kind == kXhpKind;
}

// Null for a class with refinements, which `is` refuses.
const ClassInfo* ClassNamedBy(Interp& in, const Array& structure) {
  if (structure.Find("with_refinements") != nullptr) return nullptr;
  const String* name =
      NamesClass(GetStructureKind(structure)) ? StringField(structure, "classname") : nullptr;
  const ClassInfo* cls = name != nullptr ? in.index().FindClass(*name) : nullptr;
  return cls != nullptr && !cls->is_closure ? cls : nullptr;
}

// Whether a structure that names this class tests only for its instances.
bool IgnoresGenerics(Interp& in, const Array& structure, const ClassInfo& cls) {
  const Value* generics = structure.Find("generic_types");
  return generics == nullptr || (generics->is_vec() && ReifiedAttribute(in, cls) == nullptr &&
                                 std::ranges::all_of(generics->as_array().elements(), IsWildcard));
}

// The values of a type that may match a structure, and those that may not.
struct Split {
  Type passing;
  Type failing;
};

// Matches types against resolved structures. It gives nothing for one that it does not understand.
class Matcher {
 public:
  Matcher(Interp& in, bool is_shallow) : in_(in), types_(in.types()), is_shallow_(is_shallow) {}

  // Whether none of the tests so far can raise.
  bool is_safe() const { return is_safe_; }

  std::optional<Split> Match(const Array& structure, Type type, int depth = 0) {
    if (GetStructureKind(structure) < 0 || depth == kMaxMatchDepth || --remaining_steps_ < 0)
      return std::nullopt;
    const std::optional<bool> nullable = GetFlag(structure, "nullable");
    if (!nullable.has_value()) return std::nullopt;
    std::optional<Split> split =
        MatchKind(structure, *nullable ? type.Without(kNull) : type, depth);
    if (split.has_value() && *nullable) split->passing = split->passing.Or(type.bits() & kNull);
    return split;
  }

 private:
  std::optional<Split> MatchKind(const Array& structure, Type type, int depth) {
    if (const PlainKind* plain = FindPlainKind(in_, structure, is_shallow_)) {
      return Split{type.Only(plain->values), type.Without(plain->values)};
    }
    if (GetStructureKind(structure) == kTupleKind) return MatchTuple(structure, type, depth);
    if (GetStructureKind(structure) == kShapeKind) return MatchShape(structure, type, depth);
    if (GetStructureKind(structure) == kUnionKind) return MatchUnion(structure, type, depth);
    if (GetStructureKind(structure) == kEnumKind) {
      // Listing an enum's values may run its initializer.
      is_safe_ = is_safe_ && type.empty() && structure.Find("generic_types") == nullptr;
      return Split{type, type};
    }
    const ClassInfo* cls = ClassNamedBy(in_, structure);
    if (cls == nullptr) return std::nullopt;
    const Predicate test = in_.index().InstanceTest(*cls);
    const bool is_plain = IgnoresGenerics(in_, structure, *cls);
    is_safe_ = is_safe_ && is_plain && ConvertsWithoutWarning(in_, type.Only(test.may_pass));
    return Split{test.Passing(types_, type), is_plain ? test.Failing(types_, type) : type};
  }

  // Each member sees the values that the earlier ones refuse.
  std::optional<Split> MatchUnion(const Array& structure, Type type, int depth) {
    const Array* members = ArrayField(structure, "union_types", Kind::kVec);
    if (members == nullptr) return std::nullopt;
    Split all{kBottom, type};
    for (const Value& member : members->elements()) {
      const auto split =
          member.is_dict() ? Match(member.as_array(), all.failing, depth + 1) : std::nullopt;
      if (!split.has_value()) return std::nullopt;
      all = {Union(types_, all.passing, split->passing), split->failing};
    }
    return all;
  }

  std::optional<Split> MatchTuple(const Array& structure, Type type, int depth) {
    const Array* list = ArrayField(structure, "elem_types", Kind::kVec);
    if (list == nullptr || list->empty()) return std::nullopt;
    const Type vec = type.Only(kFilledVec);
    const bool may_fit = !vec.empty() && FilledSize(vec).value_or(list->size()) == list->size();
    bool always_passes = FilledSize(vec) == list->size();
    absl::InlinedVector<Type, 8> passing;
    for (const Value& element : list->elements()) {
      const Type key = Type::Int(static_cast<int64_t>(passing.size()));
      const Type value = may_fit ? GetElementType(types_, vec, key).value : kBottom;
      const auto split =
          element.is_dict() ? Match(element.as_array(), value, depth + 1) : std::nullopt;
      if (!split.has_value()) return std::nullopt;
      passing.push_back(split->passing);
      always_passes = always_passes && split->failing.empty();
    }
    if (is_shallow_) return Split{type.Only(kVec), type.Without(kVec)};
    return Split{MakeTuple(types_, vec.bits(), passing).WithIrregular(vec.may_be_irregular()),
                 always_passes ? type.Without(kFilledVec) : type};
  }

  std::optional<Split> MatchShape(const Array& structure, Type type, int depth) {
    const Array* fields = ArrayField(structure, "fields", Kind::kDict);
    const std::optional<bool> is_open = GetFlag(structure, "allows_unknown_fields");
    if (fields == nullptr || !is_open.has_value()) return std::nullopt;
    const Type dict = type.Only(kDict);
    bool may_pass = true;
    bool may_fail = false;
    for (uint32_t at = fields->first(); at != fields->end(); at = fields->next(at)) {
      if (!fields->value_at(at).is_dict()) return std::nullopt;
      const Array& field = fields->value_at(at).as_array();
      const std::optional<bool> optional = GetFlag(field, "optional_shape_field");
      const Value* wrapped = field.Find("value");
      if (!optional.has_value() || (wrapped != nullptr && !wrapped->is_dict())) return std::nullopt;
      const ElementType element =
          GetElementType(types_, dict, Type::Of(fields->key_at(at)).AnyStaticness());
      const auto split =
          Match(wrapped != nullptr ? wrapped->as_array() : field, element.value, depth + 1);
      if (!split.has_value()) return std::nullopt;
      may_pass = may_pass && (!split->passing.empty() || (*optional && !element.always_present));
      may_fail = may_fail || !split->failing.empty() || (!*optional && !element.always_present);
    }
    if (is_shallow_) return Split{dict, type.Without(kDict)};
    if (!*is_open && dict.Could(kFilledDict)) {
      const Fields known = GetFields(GetElements(types_, dict));
      const auto is_field = [fields](Type key) {
        if (!key.IsConstant()) return false;
        return (key.Is(kInt) ? fields->Find(key.integer()) : fields->Find(key.string())) != nullptr;
      };
      const bool has_others = !std::ranges::all_of(known.keys, is_field);
      const bool is_too_long = FilledSize(dict).value_or(0) > fields->size();
      may_fail = may_fail || has_others || !(known.other_key.empty() || is_field(known.other_key));
      may_pass = may_pass && !((has_others || is_too_long) && dict.Is(kFilledDict));
    }
    return Split{may_pass ? dict : kBottom, may_fail ? type : type.Without(kDict)};
  }

  Interp& in_;
  TypeContext& types_;
  bool is_shallow_;
  bool is_safe_ = true;
  int remaining_steps_ = kMaxMatchSteps;
};

// Replaces the test by an equivalent, cheaper opcode.
bool Simplify(Interp& in, const Array& structure, bool is_shallow) {
  if (structure.Find("nullable") != nullptr && in.Top(1).Could(kNull)) return false;
  const auto is_type = [](IsTypeOp op) { return Instr(Op::kIsTypeC).set_subop(op); };
  if (const PlainKind* plain = FindPlainKind(in, structure, is_shallow)) {
    if (plain->test.has_value()) return in.Reduce(Rule::kIsToIsType, {kPop, is_type(*plain->test)});
    return plain->values == (kInitCell & ~kNull) &&
           in.Reduce(Rule::kIsNonNullToNullTest, {kPop, is_type(IsTypeOp::kNull), Instr(Op::kNot)});
  }
  const ClassInfo* cls = ClassNamedBy(in, structure);
  return cls != nullptr && IgnoresGenerics(in, structure, *cls) &&
         in.Reduce(Rule::kIsToInstanceOf,
                   {kPop, Instr(Op::kInstanceOfD).set_class_name(cls->name_id)});
}

bool IsThis(const Array& structure) {
  const String* name = StringField(structure, "classname");
  return structure.size() == 2 && GetStructureKind(structure) == kUnresolvedKind &&
         name != nullptr && name->view() == "HH\\this";
}

// The structure on top of the stack, resolved, or Bottom.
Type ResolvedTop(Interp& in) { return ResolveStructure(in, {in.Top()}).value_or(kBottom); }

// Whether the structure on top of the stack names a class that these objects belong to, and of
// which a hint checks no generics.
bool AreInstancesOfPlainClass(Interp& in, Type objects) {
  const Array* known = KnownStructure(in.Top());
  const bool resolves = known != nullptr && GetStructureKind(*known) == kUnresolvedKind;
  const Type structure = resolves ? ResolvedTop(in) : in.Top();
  if (structure.empty()) return false;
  const Type kind = GetFieldType(in, structure, "kind");
  const String* name = KnownName(GetFieldType(in, structure, "classname"));
  if (!kind.Is(kInt) || !kind.has(Detail::kInt) || !NamesClass(kind.integer()) || name == nullptr) {
    return false;
  }
  const ClassInfo* cls = in.index().FindClass(*name);
  return cls != nullptr && !cls->is_closure && ReifiedAttribute(in, *cls) == nullptr &&
         IsSubtype(in.types(), objects, Type::SubclassOf(kObj, *cls));
}

// Whether a hint may name a type parameter whose type the frame holds.
bool MayBeReifiedParameter(Interp& in, const TypeHint& hint) {
  const FuncInfo& func = in.info();
  return hint.flags.has(HintFlag::kTypeVar) &&
         (func.is_reified || func.has(FuncFlag::kClosureBody) || !func.scope.is_known ||
          (func.scope.cls != nullptr && ReifiedAttribute(in, *func.scope.cls) != nullptr));
}

}  // namespace

void DoIsTypeStructC(Interp& in, const Instr& instr) {
  if (!in.Top().Could(kDict)) return in.Stop();
  const Array* given = KnownStructure(in.Top());
  if (given == nullptr) return in.Finish({kBool});
  const bool resolves = instr.subop<TypeStructResolveOp>() == TypeStructResolveOp::kResolve;
  const ClassInfo* scope = in.info().scope.cls;
  if (resolves && IsThis(*given) && scope != nullptr && !scope->decl->attrs.has(Attr::kEnum) &&
      in.Reduce(Rule::kIsThisToLateBound, {kPop, Instr(Op::kIsLateBoundCls)})) {
    return;
  }
  const Type resolved = resolves ? ResolvedTop(in) : in.Top();
  const Array* structure = KnownStructure(resolved);
  if (structure == nullptr) return in.Finish({kBool});
  const bool is_shallow = instr.enforce_kind() == TypeStructEnforceKind::kShallow;
  Matcher matcher(in, is_shallow);
  const std::optional<Split> split = matcher.Match(*structure, in.Top(1));
  if (in.is_rewriting() && split.has_value() && Simplify(in, *structure, is_shallow)) return;
  const bool folds =
      split.has_value() && matcher.is_safe() && (split->passing.empty() || split->failing.empty());
  const std::optional<Instr> literal =
      resolves && !folds ? in.ConstantInstr(resolved) : std::nullopt;
  if (literal.has_value() &&
      in.Reduce(Rule::kResolveIsStructure,
                {kPop, *literal, Instr(instr).set_subop(TypeStructResolveOp::kDontResolve)})) {
    return;
  }
  if (!split.has_value()) return in.Finish({kBool});
  in.FinishTest(in.slot(1).source, split->passing, split->failing, matcher.is_safe());
}

void DoVerifyTypeStruct(Interp& in, const Instr& instr) {
  if (!in.Top().Could(kDict)) return in.Stop();
  const bool is_result = instr.op() == Op::kVerifyRetTypeTS;
  const bool checks_hint = is_result && !in.semantics().reified_return_check_is_separate;
  const Constraint& constraint = GetConstraint(in, instr);
  Type value = is_result ? in.Top(1) : in.LocalType(instr.local()).AsRead();
  if (checks_hint) value = constraint.GetCheckedType(in.types(), value);
  const TypeHint& hint = is_result || instr.local() >= in.func().params.size()
                             ? in.func().return_hint
                             : in.func().params[instr.local()].hint;
  // The structure matters only for a reified type parameter, and for the generics of an object.
  const Array* known = KnownStructure(in.Top());
  const bool is_erased = known != nullptr && GetStructureKind(*known) == kGenericKind;
  const bool adds_nothing =
      is_erased || (in.Top().Is(kDict) && !MayBeReifiedParameter(in, hint) &&
                    (!value.Could(kObj) || AreInstancesOfPlainClass(in, value.Only(kObj))));
  const Rule rule = is_result ? Rule::kDropReifiedReturnCheck : Rule::kDropReifiedParamCheck;
  if (adds_nothing && (checks_hint ? in.Reduce(rule, {kPop, Instr(Op::kVerifyRetTypeC)})
                                   : in.Reduce(rule, {kPop}))) {
    return;
  }
  if (checks_hint) {
    return in.Finish({value, adds_nothing && constraint.AlwaysHolds(in.types(), in.Top(1))});
  }
  if (adds_nothing) in.MarkEffectFree();
  in.Pop();
}

// HHVM checks only a sample of these casts, which is empty by default.
void DoVerifyTypeTS(Interp& in, const Instr& /*instr*/) {
  if (in.Reduce(Rule::kDropCastCheck, {kPop})) return;
  in.MarkEffectFree();
  in.Pop();
}

void DoCombineTypeStructs(Interp& in, const Instr& instr) {
  absl::InlinedVector<Type, 4> cells;
  bool are_dicts = true;
  for (uint32_t i = instr.count(); i-- > 0;) {
    if (!in.Top(i).Could(kDict)) return in.Stop();
    are_dicts = are_dicts && in.Top(i).Is(kDict);
    cells.push_back(in.Top(i));
  }
  const std::optional<Type> resolved = ResolveStructure(in, cells);
  if (HH_FAULT(in.faults(), SeedResolveTypeStructNeverFails) && !resolved.has_value()) {
    in.MarkEffectFree();
  }
  if (!resolved.has_value()) return in.Finish({kDict});
  const bool is_unchanged = cells.size() == 1 && *resolved == in.Top().AnyStaticness();
  if (is_unchanged && in.Reduce(Rule::kDropPlainResolve, {})) return;
  // A shape with a splat is resolved again when it fills a hole, which may fail.
  const Type splat_key = Type::Named(kStr, in.string(in.pool().Intern(kSplatField)));
  const auto may_have_splat = [&](Type cell) {
    return !GetElementType(in.types(), cell.Only(kDict), splat_key).value.empty();
  };
  in.Finish({*resolved, are_dicts && std::none_of(cells.begin(), cells.end() - 1, may_have_splat)});
}

}  // namespace hhfuzz::opt
