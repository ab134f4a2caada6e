#include "generators/declarations/type_structures.h"

#include <array>
#include <utility>

#include "bytecode/ir/semantics.h"
#include "generators/code/values.h"
#include "generators/declarations/case_types.h"
#include "generators/declarations/constants.h"

namespace hhfuzz::gen {
namespace {

// HHVM's TypeStructure::Kind.
enum StructureKind : uint8_t {
  kResourceKind = 5,
  kNoReturnKind = 8,
  kMixedKind = 9,
  kTupleKind = 10,
  kTypeVarKind = 13,
  kShapeKind = 14,
  kClassKind = 15,
  kInterfaceKind = 16,
  kNothingKind = 29,
  kDynamicKind = 30,
  kUnionKind = 31,
  kClassPointerKind = 33,
  kClassOrClassnameKind = 34,
  kTypeAccessKind = 102,
  kReifiedKind = 104,
};

class StructureWriter {
 public:
  explicit StructureWriter(GeneratorState& state, Scope scope = {}, bool may_not_resolve = false)
      : state_(state), random_(state.random), scope_(scope), may_not_resolve_(may_not_resolve) {}

  TypeStructure WriteStructure(Type type) {
    TypeStructure result;
    result.dict = DescribeType(type, result.accepts);
    result.is_resolved = is_resolved_;
    return result;
  }

  Value MakeNamed(StringId name, int kind = kUnresolvedKind) {
    is_resolved_ = is_resolved_ && kind != kUnresolvedKind;
    return AddEntry(MakeWithKind(kind), "classname", MakeString(name));
  }

  Value MakeBuiltin(const BuiltinType& type) {
    return type.kind == kUnresolvedKind ? MakeNamed(state_.InternName(type.name))
                                        : MakeWithKind(type.kind);
  }

  // CombineAndResolveTypeStruct replaces the placeholder with the structure below it on the stack.
  Value MakePlaceholder() { return AddEntry(MakeWithKind(kReifiedKind), "id", Value::Int(0)); }

  Value AddFlag(Value dict, absl::string_view flag, bool is_on = true) {
    return is_on ? AddEntry(std::move(dict), flag, Value::Bool(true)) : dict;
  }

  Value AddTypeArgument(Value dict, Value argument) {
    return AddEntry(std::move(dict), "generic_types", MakeSingletonVec(std::move(argument)));
  }

  Value MakeUnion(StringId case_type, Value members) {
    return AddEntry(AddEntry(MakeWithKind(kUnionKind), "union_types", std::move(members)),
                    "case_type", MakeString(case_type));
  }
  Value AddAliasName(Value structure, StringId alias) {
    return AddEntry(std::move(structure), "alias", MakeString(alias));
  }

 private:
  Value MakeString(StringId text) const { return Value::Of(state_.pool().string(text)); }
  Value MakeArray(Kind kind) { return Array::New(state_.scratch_heap, kind, 3); }
  Value MakeSingletonVec(Value item) { return Array::NewVec(state_.scratch_heap, {&item, 1}); }
  Value MakeWithKind(int kind) {
    return AddEntry(MakeArray(Kind::kDict), "kind", Value::Int(kind));
  }
  Value MakeTypeVariable(absl::string_view name) {
    return AddEntry(MakeWithKind(kTypeVarKind), "name", MakeString(state_.InternName(name)));
  }
  Value AddEntry(Value dict, absl::string_view key, Value value) {
    Array::Set(state_.scratch_heap, dict, MakeString(state_.InternName(key)), std::move(value));
    return dict;
  }
  bool ShouldBeUnresolvable(uint32_t percent) {
    return may_not_resolve_ && state_.ShouldUse(Feature::kInjectedErrors, percent);
  }

  Value DescribeType(Type type) {
    ValueKindMask ignored = 0;
    return DescribeType(type, ignored);
  }

  Value DescribeType(Type type, ValueKindMask& accepts) {
    if (random_.DrawChance(4)) {
      accepts = kAny;
      return MakeWithKind(random_.PickOneOf({kMixedKind, kDynamicKind}));
    }
    const Type non_null_type = RemoveNull(type);
    Value dict = DescribeNonNull(non_null_type, accepts);
    for (int depth = 0; depth < 2 && !uses_scope_; ++depth) {
      if (state_.ShouldUse(Feature::kAliases, 15)) {
        dict = WrapInAlias(std::move(dict));
      } else if (state_.classes.size() > 1 && state_.ShouldUse(Feature::kConstants, 18)) {
        dict = WrapInTypeConstant(dict);
      }
    }
    if (random_.DrawChance(4)) {
      // "like" is no part of a structure's name, so two recorded generics could differ only in it.
      const bool is_soft =
          random_.DrawChance(50) || state_.semantics->type_structure_operands_are_valid;
      dict = AddFlag(std::move(dict), is_soft ? "soft" : "like");
    }
    const bool is_nullable = random_.DrawChance(non_null_type != type ? 70 : 8);
    if (is_nullable) accepts |= kNull;
    return AddFlag(std::move(dict), "nullable", is_nullable);
  }

  Value DescribeNonNull(Type type, ValueKindMask& accepts) {
    if (ShouldBeUnresolvable(3)) return MakeNamed(state_.InternName("Missing"));
    if (may_not_resolve_ && random_.DrawChance(3)) {
      return MakeWithKind(random_.PickOneOf({kResourceKind, kNoReturnKind, kNothingKind}));
    }
    if (CanHaveCaseType(type) && state_.ShouldUse(Feature::kCaseTypes, 20))
      return MakeNamed(DeclareCaseType(state_, type));
    if (type.is(kClass) && may_not_resolve_ && state_.ShouldUse(Feature::k2026Forms, 50)) {
      Value dict = MakeWithKind(random_.PickOneOf({kClassPointerKind, kClassOrClassnameKind}));
      return AddTypeArgument(std::move(dict), DescribeType({kObject, type.detail}));
    }
    if (type.detail != 0 && type.is(kVec | kDict) && random_.DrawChance(65)) {
      return type.is(kVec) ? MakeTuple(state_.GetShape(type)) : MakeShape(state_.GetShape(type));
    }
    if (type.is(kObject) && scope_.cls != 0 && random_.DrawChance(50)) {
      uses_scope_ = true;
      return MakeNamed(ChooseSpecialName());
    }
    if (const StringId name = ChooseEnclosingTypeName(state_, type); name != StringId::kNone) {
      const int kind = random_.PickOneOf<int>(
          {kUnresolvedKind, kUnresolvedKind, kUnresolvedKind, kClassKind, kInterfaceKind});
      return MaybeAddTypeArgument(
          MakeClassStructure(name, kind, type),
          state_.GetRootClass(type.is(kObject) ? type.detail : 0).is_reified ? 60 : 12);
    }
    if (type.is(kArrayKey) && state_.ShouldUse(Feature::kEnums, 25)) {
      return MakeNamed(ChooseEnumCase(state_, type).declaring_class->name);
    }
    const BuiltinType& builtin = ChooseBuiltin(random_, type.kinds);
    accepts = builtin.accepts;
    return MaybeAddTypeArgument(MakeBuiltin(builtin), type.is(kContainer) ? 35 : 0);
  }

  StringId ChooseSpecialName() {
    if (state_.HasParent(scope_.cls) && random_.DrawChance(20)) return state_.InternName("parent");
    return state_.InternName(random_.DrawChance(60) ? "HH\\this" : "self");
  }

  // Returns a structure of `kind` for `name`, a supertype of `type`. A resolved structure may have
  // the wrong kind or case, unless recorded generics with one name must be equal.
  Value MakeClassStructure(StringId name, int kind, Type type) {
    if (kind == kUnresolvedKind || !state_.semantics->type_structure_operands_are_valid)
      return MakeNamed(name, kind);
    if (!type.is(kObject)) return MakeNamed(name, kClassKind);
    const ClassInfo& info = state_.classes[type.detail];
    const PendingClass& cls =
        kind == kInterfaceKind && info.interface != nullptr ? *info.interface : *info.decl;
    return MakeNamed(cls.name, cls.attrs.has(Attr::kInterface) ? kInterfaceKind : kClassKind);
  }

  // The type argument is the wildcard `_`, unless `may_not_resolve_` is true.
  Value MaybeAddTypeArgument(Value dict, uint32_t percent) {
    if (!random_.DrawChance(percent)) return dict;
    Value argument = may_not_resolve_ && random_.DrawChance(50)
                         ? DescribeType(state_.ChooseValueKind(kScalar))
                         : MakeTypeVariable("_");
    return AddTypeArgument(std::move(dict), std::move(argument));
  }

  Value MakeTuple(const Shape& shape) {
    Value elements = MakeArray(Kind::kVec);
    for (uint32_t i = 0; i < shape.size; ++i) {
      Array::Append(state_.scratch_heap, elements, DescribeType(shape.entries[i].element));
    }
    if (may_not_resolve_ && random_.DrawChance(10))
      Array::Append(state_.scratch_heap, elements, DescribeType(kInt));
    return AddEntry(MakeWithKind(kTupleKind), "elem_types", std::move(elements));
  }

  // The result may omit fields of `shape`, and may add a field that `shape` lacks.
  Value MakeShape(const Shape& shape) {
    Value fields = MakeArray(Kind::kDict);
    const uint32_t extra =
        random_.DrawChance(35) ? random_.DrawBelow(shape.size + 1) : Shape::kMaxSize + 1;
    for (uint32_t i = 0; i <= shape.size; ++i) {
      if (i == extra) {
        const Type key = ChooseKey(state_, kDict);
        AddField(fields, {key, state_.ChooseValueKind(kScalar)}, 85);
      }
      if (i < shape.size && random_.DrawChance(90)) AddField(fields, shape.entries[i], 25);
    }
    Value dict = AddFlag(MakeWithKind(kShapeKind), "allows_unknown_fields", random_.DrawChance(35));
    return AddEntry(std::move(dict), "fields", std::move(fields));
  }

  void AddField(Value& fields, Shape::Entry entry, uint32_t optional_percent) {
    Value key = GetScalarLiteral(state_, entry.key);
    const bool is_constant = state_.classes.size() > 1 && state_.ShouldUse(Feature::kConstants, 40);
    if (is_constant) key = DeclareKeyConstant(entry.key);
    Value field = AddFlag(MakeArray(Kind::kDict), "is_cls_cns", is_constant);
    field = AddFlag(std::move(field), "optional_shape_field", random_.DrawChance(optional_percent));
    field = AddEntry(std::move(field), "value", DescribeType(entry.element));
    Array::Set(state_.scratch_heap, fields, key, std::move(field));
  }

  // Declares a class constant with the value of `key`, and returns the string "Class::CONSTANT".
  Value DeclareKeyConstant(Type key) {
    const Member& constant = DeclareExactConstant(state_, state_.ChooseRecentClass(), key);
    const Pool& pool = state_.pool();
    Value name = String::New(state_.scratch_heap, pool.text(state_.GetClassName(constant.owner)));
    String::Append(state_.scratch_heap, name, "::");
    String::Append(state_.scratch_heap, name, pool.text(constant.name));
    is_resolved_ = false;
    return name;
  }

  // Declares `type A = structure`, or declares `type A<T> = T` and applies it to `structure`.
  Value WrapInAlias(Value structure) {
    if (random_.DrawChance(80)) return MakeNamed(DeclareAlias(state_, {}, structure));
    const Value generic =
        AddEntry(MakeTypeVariable("Tv"), "typevars", MakeString(state_.InternName("Tv")));
    return AddTypeArgument(MakeNamed(DeclareAlias(state_, {}, generic)), std::move(structure));
  }

  StringId DeclareConstant(ClassIndex cls, const Value& structure, bool may_lack_value) {
    const StringId name = state_.names.MakeUniqueName(SymbolKind::kClassConstant);
    if (!ShouldBeUnresolvable(8)) {
      DeclareTypeConstant(state_, cls, name, structure, may_lack_value);
      return name;
    }
    // Define the constant in terms of itself, directly or through a second constant.
    const StringId root =
        random_.DrawChance(50) ? state_.GetClassName(cls) : state_.InternName("self");
    Value cycle = MakeTypeAccess(root, MakeSingletonVec(MakeString(name)));
    if (random_.DrawChance(50))
      cycle =
          MakeTypeAccess(root, MakeSingletonVec(MakeString(DeclareConstant(cls, cycle, false))));
    DeclareTypeConstant(state_, cls, name, cycle);
    return name;
  }

  Value WrapInTypeConstant(const Value& structure) {
    const bool is_own = scope_.cls != 0 && random_.DrawChance(60);
    const ClassIndex cls = is_own ? scope_.cls : state_.ChooseRecentClass();
    const bool is_late_bound = is_own && random_.DrawChance(60);
    const bool may_lack_value = may_not_resolve_ || (is_late_bound && scope_.has_this);
    Value path = MakeArray(Kind::kVec);
    if (random_.DrawChance(15)) {
      // The constant `link` names the class `other`, which declares the second constant.
      const ClassIndex other = state_.ChooseRecentClass();
      const StringId link = state_.names.MakeUniqueName(SymbolKind::kClassConstant);
      state_.classes[cls].decl->constants.push_back(
          {.name = link,
           .kind = ClassConstant::Kind::kType,
           .value = state_.pool().MakeStatic(MakeNamed(state_.GetClassName(other)))});
      Array::Append(state_.scratch_heap, path, MakeString(link));
      Array::Append(state_.scratch_heap, path,
                    MakeString(DeclareConstant(other, structure, false)));
    } else {
      StringId name = DeclareConstant(cls, structure, may_lack_value);
      if (random_.DrawChance(20)) {
        // Define a second constant as `this::name` or `self::name`.
        const StringId owner =
            state_.InternName(random_.DrawChance(60) || may_lack_value ? "HH\\this" : "self");
        name =
            DeclareConstant(cls, MakeTypeAccess(owner, MakeSingletonVec(MakeString(name))), false);
      }
      Array::Append(state_.scratch_heap, path, MakeString(name));
    }
    uses_scope_ = is_own;
    const StringId root =
        is_own ? state_.InternName(is_late_bound ? "HH\\this" : "self") : state_.GetClassName(cls);
    return MakeTypeAccess(root, std::move(path));
  }

  Value MakeTypeAccess(StringId root, Value path) {
    is_resolved_ = false;
    return AddEntry(AddEntry(MakeWithKind(kTypeAccessKind), "root_name", MakeString(root)),
                    "access_list", std::move(path));
  }

  GeneratorState& state_;
  DecisionSource& random_;
  Scope scope_;
  bool may_not_resolve_;
  bool is_resolved_ = true;
  bool uses_scope_ = false;
};

}  // namespace

TypeStructure ChooseStructure(GeneratorState& state, Scope scope, Type type, bool may_not_resolve) {
  return StructureWriter(state, scope, may_not_resolve).WriteStructure(type);
}

TypeStructure MakeNamedStructure(GeneratorState& state, StringId name) {
  return {.dict = StructureWriter(state).MakeNamed(name), .is_resolved = false};
}

void AddTypeArgument(GeneratorState& state, TypeStructure& structure, Value argument) {
  structure.dict =
      StructureWriter(state).AddTypeArgument(std::move(structure.dict), std::move(argument));
}

Value MakeUnionStructure(GeneratorState& state, StringId case_type, Value members) {
  return StructureWriter(state).MakeUnion(case_type, std::move(members));
}

Value AddAliasName(GeneratorState& state, Value structure, StringId alias) {
  return StructureWriter(state).AddAliasName(std::move(structure), alias);
}

Value MakeBuiltinStructure(GeneratorState& state, ValueKindMask value_kind) {
  return state.pool().MakeStatic(
      StructureWriter(state).MakeBuiltin(ChooseBuiltin(state.random, value_kind)));
}

Value MakeStructureForHint(GeneratorState& state, const TypeHint& hint,
                           const BuiltinType* builtin) {
  StructureWriter writer(state);
  return writer.AddFlag(
      builtin != nullptr ? writer.MakeBuiltin(*builtin) : writer.MakeNamed(hint.name), "nullable",
      hint.flags.has(HintFlag::kNullable));
}

void PushResolvedStructure(Builder& b, const TypeStructure& structure) {
  PushArrayLiteral(b, structure.dict);
  if (!structure.is_resolved || b.random.DrawChance(30)) {
    b.EmitPopping(Op::kCombineAndResolveTypeStruct, 1);
  }
  if (b.state.ShouldUse(Feature::kReified, 15)) {
    StructureWriter writer(b.state);
    PushArrayLiteral(b,
                     writer.AddFlag(writer.MakePlaceholder(), "nullable", b.random.DrawChance(50)));
    b.EmitPopping(Op::kCombineAndResolveTypeStruct, 2);
  }
}

bool HasOwnGeneric(const Builder& b) {
  const ClassInfo& info = b.state.classes[b.scope.cls];
  return b.generics != kNoLocal || (b.scope.has_this && info.is_reified && !info.shares_trait);
}

void PushOwnGeneric(Builder& b) {
  const bool is_of_class = b.generics == kNoLocal;
  if (is_of_class) {
    b.Emit(Op::kCheckThis, Op::kSelfCls, Op::kGetClsRGProp);
    b.Emit(Op::kBaseC).set_subop(MOpMode::kWarn);
  } else {
    b.EmitLocal(Op::kBaseL, b.generics).set_subop(MOpMode::kWarn);
  }
  b.EmitPopping(Op::kQueryM, is_of_class ? 1 : 0)
      .set_subop(QueryMOp::kCGet)
      .set_key(MemberKey::OfInt(0));
}

void PushGenerics(Builder& b) {
  if (HasOwnGeneric(b) && b.random.DrawChance(50)) {
    PushOwnGeneric(b);
  } else {
    PushResolvedStructure(b,
                          ChooseStructure(b.state, b.scope, ChooseType(b, kPlainData | kObject)));
  }
  b.EmitPopping(Op::kNewVec, 1);
  if (b.random.DrawChance(30)) b.Emit(Op::kRecordReifiedGeneric);
}

void DeclareReifiedGeneric(GeneratorState& state, bool is_soft,
                           std::vector<UserAttribute>& attributes,
                           std::vector<StringId>& type_parameters) {
  if (state.HasFeature(Feature::k2026Forms)) type_parameters.push_back(state.InternName("Tv"));
  // The arguments are the number of generics, then the reified generic's index, soft flag and warn
  // flag.
  std::array<Value, 4> arguments = {Value::Int(1), Value::Int(0), Value::Int(is_soft ? 1 : 0),
                                    Value::Int(0)};
  attributes.push_back(
      {state.InternName("__Reified"),
       state.pool().MakeStatic(Array::NewVec(state.scratch_heap, absl::MakeSpan(arguments)))});
}

}  // namespace hhfuzz::gen
