// Programs print resolved structures and compare them, so the order of their fields matters too.

#include "optimizer/interp/type_checks/type_resolution.h"

#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_split.h"
#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

constexpr int kMaxResolutionDepth = 12;
constexpr int kMaxSteps = 128;

constexpr absl::string_view kThis = "HH\\this";

// The context in which a structure is resolved.
struct ResolutionContext {
  const ClassInfo* self = nullptr;
  Type late_bound;
  const Array* arguments = nullptr;  // An alias's type arguments, by parameter name.
  absl::Span<const Type> holes;
  int depth = 0;
  // A run gives a name or a union no class unless `this` or a compound type occurs in it, so `self`
  // and `parent` may then be undefined.
  bool may_lack_class = false;
};

// Whether resolving builds it anew from its parts.
bool IsCompound(int64_t kind) {
  return kind == kTupleKind || kind == kFunctionKind ||
         (kind >= kDictKind && kind <= kAnyArrayKind && kind != kNonNullKind);
}

int64_t GetClassKind(const ClassInfo& cls) {
  if (cls.is_trait) return kTraitKind;
  if (cls.is_interface) return kInterfaceKind;
  return cls.decl->attrs.has(Attr::kEnum) ? kEnumKind : kClassKind;
}

// Each step fails if it cannot tell what a run would give.
class Resolver {
 public:
  Resolver(Interp& in, Heap& heap) : in_(in), heap_(heap) {}

  bool left_holes() const { return left_holes_; }

  Value Resolve(const Value& input, ResolutionContext context) {
    // Aliases and type constants may be defined as each other.
    bool exceeds_limit = ++context.depth > kMaxResolutionDepth || --remaining_steps_ < 0;
    HH_DO(input.is_dict());
    if (HH_FAULT(in_.faults(), CyclicTypeConstantRecursion)) {
      exceeds_limit = seeded::IgnoreDepthLimit(context.depth);
    }
    HH_DO(!exceeds_limit);
    const Array& type = input.as_array();
    const int64_t kind = GetStructureKind(type);
    switch (kind) {
      case kUnresolvedKind:
        return WithNamesOf(type, ResolveName(type, context));
      case kAccessKind:
        return WithNamesOf(type, ResolveAccess(type, context));
      case kShapeKind:
        return WithNamesOf(type, ResolveShape(type, context));
      case kHoleKind:
        return WithNamesOf(type, FillHole(type, context));
      case kUnionKind:
        return WithNamesOf(type, WithParts(type, {"union_types"}, context, Open(type, kind)));
      case kClassPointerKind:
      case kClassOrClassnameKind:
        return WithNamesOf(type, Open(type, kind));
      case kGenericKind: {
        const String* name = StringField(type, "name");
        HH_DO(name != nullptr);
        const Value* argument =
            context.arguments != nullptr ? context.arguments->Find(*name) : nullptr;
        return argument != nullptr ? WithNamesOf(type, *argument) : input;
      }
      default:
        return IsCompound(kind) ? WithNamesOf(type, ResolveCompound(type, context)) : input;
    }
  }

 private:
  bool aliases_hold_names() const { return in_.semantics().alias_structures_hold_their_names; }

  const String& Intern(absl::string_view text) const { return in_.string(in_.pool().Intern(text)); }

  void Put(Value& type, absl::string_view field, Value value) {
    Array::Set(heap_, type, Value::Of(Intern(field)), std::move(value));
  }

  void PutFlagsOf(const Array& source, std::initializer_list<absl::string_view> flags,
                  Value& type) {
    for (const absl::string_view flag : flags) {
      if (source.Find(flag) != nullptr) Put(type, flag, Value::Bool(true));
    }
  }

  Value WithModifiersOf(const Array& source, Value type) {
    if (!in_.semantics().like_modifiers_are_dropped) PutFlagsOf(source, {"like"}, type);
    PutFlagsOf(source, {"nullable", "soft"}, type);
    return type;
  }

  // Passes on a failed `type`.
  Value WithNamesOf(const Array& source, Value type) {
    if (type.failed() || !aliases_hold_names()) return type;
    for (const absl::string_view field : {"typevars", "alias", "case_type"}) {
      if (const Value* name = source.Find(field)) Put(type, field, *name);
    }
    return type;
  }

  Value Open(const Array& source, int64_t kind) {
    Value type = WithModifiersOf(source, Array::New(heap_, Kind::kDict, 4));
    Put(type, "kind", Value::Int(kind));
    PutFlagsOf(source, {"allows_unknown_fields"}, type);
    return type;
  }

  Value Close(const Array& source, Value type) {
    if (const Value* parameters = source.Find("typevars")) Put(type, "typevars", *parameters);
    return type;
  }

  // A type, or a vec of them.
  Value ResolvePart(const Value& part, const ResolutionContext& context) {
    if (!part.is_vec()) return Resolve(part, context);
    Value list = Array::New(heap_, Kind::kVec);
    for (const Value& element : part.as_array().elements()) {
      HH_TRY(resolved, Resolve(element, context));
      Array::Append(heap_, list, std::move(resolved));
    }
    return list;
  }

  Value WithParts(const Array& source, std::initializer_list<absl::string_view> fields,
                  const ResolutionContext& context, Value type) {
    for (const absl::string_view field : fields) {
      const Value* part = source.Find(field);
      if (part == nullptr) continue;
      HH_TRY(resolved, ResolvePart(*part, context));
      Put(type, field, std::move(resolved));
    }
    return Close(source, std::move(type));
  }

  Value ResolveCompound(const Array& source, const ResolutionContext& context) {
    return WithParts(source,
                     {"elem_types", "optional_elem_types", "return_type", "param_types",
                      "variadic_type", "generic_types"},
                     context, Open(source, GetStructureKind(source)));
  }

  Value FillHole(const Array& hole, const ResolutionContext& context) {
    const Value* id = hole.Find("id");
    HH_DO(id != nullptr && id->is_int() &&
          static_cast<uint64_t>(id->as_int()) < context.holes.size());
    Value type = Open(hole, kHoleKind);
    if (const Array* filling = KnownStructure(context.holes[static_cast<size_t>(id->as_int())])) {
      HH_DO(filling->Find(kSplatField) == nullptr);
      for (uint32_t at = filling->first(); at != filling->end(); at = filling->next(at)) {
        Array::Set(heap_, type, filling->key_at(at), filling->value_at(at));
      }
    } else {
      left_holes_ = true;
    }
    return Close(hole, std::move(type));
  }

  Value ResolveShape(const Array& source, const ResolutionContext& context) {
    const Array* fields = ArrayField(source, "fields", Kind::kDict);
    HH_DO(fields != nullptr && source.Find(kSplatField) == nullptr);
    Value resolved = Array::New(heap_, Kind::kDict);
    for (uint32_t at = fields->first(); at != fields->end(); at = fields->next(at)) {
      HH_DO(fields->value_at(at).is_dict());
      const Array& field = fields->value_at(at).as_array();
      HH_TRY(key, ResolveFieldKey(fields->key_at(at), field, context));
      const Value* wrapped = field.Find("value");
      HH_TRY(type, Resolve(wrapped != nullptr ? *wrapped : fields->value_at(at), context));
      PutFlagsOf(field, {"optional_shape_field"}, type);
      Array::Set(heap_, resolved, key, std::move(type));
    }
    Value shape = Open(source, kShapeKind);
    Put(shape, "fields", std::move(resolved));
    return WithParts(source, {"variadic_type"}, context, std::move(shape));
  }

  // A field's key may be spelled as the class constant that holds it.
  Value ResolveFieldKey(const Value& spelling, const Array& field,
                        const ResolutionContext& context) {
    if (field.Find("is_cls_cns") == nullptr) return spelling;
    if (HH_FAULT(in_.faults(), ShapeKeyIsConstantName)) return spelling;
    HH_DO(spelling.is_string());
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(spelling.as_string().view(), absl::MaxSplits("::", 1));
    const ConstantInfo* constant = FindConstant(ResolveClassName(Intern(parts.first), context),
                                                Intern(parts.second), ClassConstant::Kind::kValue);
    HH_DO(constant != nullptr && constant->value.Is(kArrayKey));
    const Type key = constant->value;
    return key.Is(kInt) ? Value::Int(key.integer()) : Value::Of(key.string());
  }

  // Bottom if unknown.
  Type ResolveClassName(const String& name, const ResolutionContext& context) const {
    const ClassInfo* cls = nullptr;
    if (name.view() == kThis) return context.self != nullptr ? context.late_bound : kBottom;
    if (context.may_lack_class && (name.view() == "self" || name.view() == "parent"))
      return kBottom;
    if (name.view() == "self") {
      cls = context.self;
    } else if (name.view() == "parent") {
      cls = context.self != nullptr ? context.self->parent : nullptr;
    } else {
      cls = ResolveClassAliases(&name);
    }
    return cls != nullptr && !cls->is_closure ? Type::Exactly(kCls, *cls) : kBottom;
  }

  const ClassInfo* ResolveClassAliases(const String* name) const {
    for (int i = 0; name != nullptr && i < kMaxResolutionDepth; ++i) {
      const TypeAlias* alias = in_.index().FindAlias(*name);
      if (alias == nullptr) return in_.index().FindClass(*name);
      name = alias->structure.is_dict() ? StringField(alias->structure.as_array(), "classname")
                                        : nullptr;
    }
    return nullptr;
  }

  // The one definition that each of these classes has, if it has a value.
  const ConstantInfo* FindConstant(Type cls, const String& name, ClassConstant::Kind kind) const {
    if (!cls.has_class() || cls.cls().is_trait) return nullptr;
    const auto found = in_.index().FindClassConstant(cls, name);
    if (!found.is_certain || found.members().size() != 1) return nullptr;
    const ConstantInfo* constant = found.members()[0];
    const bool has_value = !constant->decl->is_abstract && constant->value.IsConstant();
    return has_value && constant->decl->kind == kind ? constant : nullptr;
  }

  Value ResolveName(const Array& source, const ResolutionContext& context) {
    const String* name = StringField(source, "classname");
    HH_DO(name != nullptr && name->view() != "callable");
    if (const TypeAlias* alias = in_.index().FindAlias(*name)) {
      HH_DO(alias->structure.is_dict() && alias->resolved_structure.is_uninit());
      return ApplyAlias(source, alias->structure, context);
    }
    const Type cls = ResolveClassName(*name, context);
    HH_DO(cls.has(Detail::kExact) && source.Find("with_refinements") == nullptr);
    Value type = Open(source, GetClassKind(cls.cls()));
    Put(type, "classname", Value::Of(*cls.cls().name));
    if (name->view() == kThis) Put(type, "exact", Value::Bool(true));
    return WithParts(source, {"generic_types"}, context, std::move(type));
  }

  // A dict from the names in `parameters` to the types in `given`.
  Value BindArguments(const Value& parameters, const Value& given,
                      const ResolutionContext& context) {
    HH_DO(parameters.is_string() && given.is_vec());
    HH_TRY(types, ResolvePart(given, context));
    Value arguments = Array::New(heap_, Kind::kDict);
    int64_t position = 0;
    for (const absl::string_view name : absl::StrSplit(parameters.as_string().view(), ',')) {
      if (const Value* type = types.as_array().Find(position++)) Put(arguments, name, *type);
    }
    return arguments;
  }

  Value ApplyAlias(const Array& use, Value definition, const ResolutionContext& context) {
    const Value* parameters = definition.as_array().Find("typevars");
    const Value* given = use.Find("generic_types");
    Value arguments;
    if (parameters != nullptr && given != nullptr) {
      arguments = BindArguments(*parameters, *given, context);
      HH_DO(!arguments.failed());
      if (!aliases_hold_names()) Array::Remove(heap_, definition, Value::Of(Intern("typevars")));
    }
    const Array* bound = arguments.is_dict() ? &arguments.as_array() : nullptr;
    HH_TRY(type, Resolve(definition, {.arguments = bound, .depth = context.depth}));
    if (!aliases_hold_names()) Put(type, "alias", *use.Find("classname"));
    if (bound != nullptr) Put(type, "typevar_types", arguments);
    if (aliases_hold_names()) Array::Remove(heap_, type, Value::Of(Intern("typevars")));
    return WithModifiersOf(use, std::move(type));
  }

  Value ResolveAccess(const Array& source, const ResolutionContext& context) {
    const String* owner = StringField(source, "root_name");
    const Array* path = ArrayField(source, "access_list", Kind::kVec);
    HH_DO(path != nullptr && !path->empty());
    Value type;
    for (const Value& step : path->elements()) {
      HH_DO(owner != nullptr && step.is_string());
      const Type cls = ResolveClassName(*owner, context);
      const ConstantInfo* constant =
          FindConstant(cls, step.as_string(), ClassConstant::Kind::kType);
      HH_DO(constant != nullptr && KnownStructure(constant->value) != nullptr);
      // In what comes from a trait, `self` is the trait's user.
      const ClassInfo* self = constant->cls->is_trait ? nullptr : constant->cls;
      type = Resolve(Value::Of(constant->value.literal()),
                     {.self = self, .late_bound = cls, .depth = context.depth});
      HH_DO(!type.failed());
      const int64_t kind = GetStructureKind(type.as_array());
      const bool has_members = kind == kClassKind || kind == kInterfaceKind;
      owner = has_members ? StringField(type.as_array(), "classname") : nullptr;
    }
    return WithModifiersOf(source, std::move(type));
  }

  Interp& in_;
  Heap& heap_;
  int remaining_steps_ = kMaxSteps;
  bool left_holes_ = false;
};

// Holes lie within the arrays among its fields, if it is not one itself.
Type GetStructureShape(TypeContext& context, const Array& structure) {
  if (GetStructureKind(structure) == kHoleKind) return kFilledDict;
  absl::InlinedVector<Type, 8> keys;
  absl::InlinedVector<Type, 8> values;
  for (uint32_t at = structure.first(); at != structure.end(); at = structure.next(at)) {
    const Value& value = structure.value_at(at);
    keys.push_back(Type::Of(structure.key_at(at)).AnyStaticness());
    values.push_back(value.is_array() ? kArray : Type::Of(value).AnyStaticness());
  }
  return MakeShape(context, kFilledDict, keys, values).WithIrregular(true);
}

}  // namespace

int64_t GetStructureKind(const Array& structure) {
  const Value* kind = structure.kind == Kind::kDict ? structure.Find("kind") : nullptr;
  return kind != nullptr && kind->is_int() ? kind->as_int() : -1;
}

const Array* ArrayField(const Array& structure, absl::string_view name, Kind kind) {
  const Value* field = structure.Find(name);
  return field != nullptr && field->kind() == kind ? &field->as_array() : nullptr;
}

const String* StringField(const Array& structure, absl::string_view name) {
  const Value* field = structure.Find(name);
  return field != nullptr && field->is_string() ? &field->as_string() : nullptr;
}

const Array* KnownStructure(Type type) {
  return type.Is(kFilledDict) && type.has(Detail::kLiteral) ? &type.literal() : nullptr;
}

Type GetFieldType(Interp& in, Type dict, absl::string_view name) {
  const Type key = Type::Named(kStr, in.string(in.pool().Intern(name)));
  const ElementType field = GetElementType(in.types(), dict, key);
  return field.always_present ? field.value : kBottom;
}

std::optional<Type> ResolveStructure(Interp& in, absl::Span<const Type> cells) {
  const Array* structure = KnownStructure(cells.back());
  if (structure == nullptr) return std::nullopt;
  const int64_t kind = GetStructureKind(*structure);
  if (structure->size() == 1 && kind != kShapeKind && kind != kUnionKind &&
      kind < kUnresolvedKind && !IsCompound(kind)) {
    return cells.back().AnyStaticness();
  }
  const ResolutionContext context{
      .self = in.info().scope.cls,
      .late_bound = in.late_bound(),
      .holes = cells.first(cells.size() - 1),
      .may_lack_class = in.semantics().plain_structures_lack_class_context &&
                        (kind == kUnresolvedKind || kind == kUnionKind)};
  bool left_holes = false;
  const std::optional<Type> resolved =
      in.constant_folder().Fold(cells.last(1), [&](Host& host, absl::Span<Value> values) {
        Resolver resolver(in, host.heap());
        Value result = resolver.Resolve(values[0], context);
        left_holes = resolver.left_holes();
        return result;
      });
  if (!resolved.has_value() || !left_holes) return resolved;
  return GetStructureShape(in.types(), resolved->literal());
}

}  // namespace hhfuzz::opt
