// Merges the operands of a shape splat. A later operand's field replaces an earlier one's, unless
// it is optional: then the field may have either type. A union operand distributes over the merge.

#include <algorithm>

#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

using Types = std::vector<Value>;

constexpr absl::string_view kOperands = "splat_elem_types";
constexpr absl::string_view kOptional = "optional_shape_field";

bool IsPlain(const Value& value, TypeKind kind) {
  const TypeStructure type(value);
  return type.kind() == kind && !type.Has("nullable");
}

bool IsBottom(const Value& type) { return IsPlain(type, TypeKind::kNothing); }

Types Concatenate(Types prefix, absl::Span<const Value> suffix) {
  prefix.append_range(suffix);
  return prefix;
}

class ShapeMerger {
 public:
  explicit ShapeMerger(Machine& m) : m_(m) {}

  Result<bool> IsValidOperand(const Value& operand) {
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.Charge(1));
    const TypeStructure type(operand);
    if (IsBottom(operand) || IsPlain(operand, TypeKind::kDynamic)) return true;
    const bool is_union = IsPlain(operand, TypeKind::kUnion);
    if (!is_union && !IsPlain(operand, TypeKind::kShape)) return false;
    if (!is_union && !type.Has(kOperands)) return type.fields() != nullptr;
    for (const Value& part : type.List(is_union ? "union_types" : kOperands)) {
      HH_TRY(is_valid, IsValidOperand(part));
      if (!*is_valid) return false;
    }
    return true;
  }

  Value Merge(absl::Span<const Value> operands) {
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.Charge(1 + static_cast<int64_t>(operands.size())));
    Shape merged{Array::New(m_.heap(), Kind::kDict), NewType(TypeKind::kNothing)};
    for (size_t i = 0; i < operands.size(); ++i) {
      const Value& operand = operands[i];
      const TypeStructure type(operand);
      const absl::Span<const Value> rest = operands.subspan(i + 1);
      const bool is_shape = IsPlain(operand, TypeKind::kShape);
      if (IsBottom(operand)) return NewType(TypeKind::kNothing);
      if (IsPlain(operand, TypeKind::kDynamic)) {
        HH_DO(MergeInto(merged, {Array::New(m_.heap(), Kind::kDict), NewType(TypeKind::kDynamic)}));
      } else if (is_shape && type.Has(kOperands)) {
        return Merge(Concatenate(Concatenate(ListIfNotEmpty(merged), type.List(kOperands)), rest));
      } else if (IsPlain(operand, TypeKind::kUnion)) {
        return Distribute({NewShape(merged)}, type, rest);
      } else if (is_shape && type.fields() != nullptr) {
        HH_DO(MergeInto(merged, ReadShape(type)));
      } else {
        return MergeAfterResidual(Concatenate(ListIfNotEmpty(merged), {&operand, 1}), rest);
      }
    }
    return NewShape(merged);
  }

 private:
  struct Shape {
    Value fields;
    Value unknown_field_type;  // `nothing` in a closed shape.
  };

  static bool IsEmpty(const Shape& shape) {
    return shape.fields.as_array().empty() && IsBottom(shape.unknown_field_type);
  }

  Value NewType(TypeKind kind) {
    Value type = Array::New(m_.heap(), Kind::kDict);
    SetField(m_, type, "kind", Value::Int(static_cast<int>(kind)));
    return type;
  }

  Value NewListType(TypeKind kind, absl::string_view field, Types parts) {
    Value type = NewType(kind);
    SetField(m_, type, field, Array::NewVec(m_.heap(), absl::MakeSpan(parts)));
    return type;
  }

  Shape ReadShape(TypeStructure type) {
    if (!type.Has("allows_unknown_fields"))
      return {*type.Find("fields"), NewType(TypeKind::kNothing)};
    const Value* declared = type.Find("variadic_type");
    return {*type.Find("fields"), declared != nullptr ? *declared : NewType(TypeKind::kMixed)};
  }

  Value NewShape(const Shape& shape) {
    Value type = NewType(TypeKind::kShape);
    SetField(m_, type, "fields", shape.fields);
    if (IsBottom(shape.unknown_field_type)) return type;
    SetField(m_, type, "allows_unknown_fields", Value::Bool(true));
    if (TypeStructure(shape.unknown_field_type).kind() != TypeKind::kMixed)
      SetField(m_, type, "variadic_type", shape.unknown_field_type);
    return type;
  }

  Types ListIfNotEmpty(const Shape& shape) {
    return IsEmpty(shape) ? Types() : Types{NewShape(shape)};
  }

  Value Unite(const Value& left, const Value& right) {
    if (IsBottom(left)) return right;
    if (IsBottom(right)) return left;
    if (TypeStructure(left).kind() == TypeKind::kMixed ||
        TypeStructure(right).kind() == TypeKind::kMixed)
      return NewType(TypeKind::kMixed);
    return NewListType(TypeKind::kUnion, "union_types", {left, right});
  }

  Value SetOptional(Value type, bool is_optional) {
    if (is_optional) {
      SetField(m_, type, kOptional, Value::Bool(true));
    } else if (TypeStructure(type).Has(kOptional)) {
      Array::Remove(m_.heap(), type, Value::Of(m_.Intern(kOptional)));
    }
    return type;
  }

  Value GetField(const Shape& shape, const Value& key) {
    const Value* field = shape.fields.as_array().Find(key);
    return field != nullptr ? *field : SetOptional(shape.unknown_field_type, true);
  }

  bool MergeInto(Shape& left, const Shape& right) {
    Value fields = Array::New(m_.heap(), Kind::kDict);
    for (const Array* keys : {&left.fields.as_array(), &right.fields.as_array()}) {
      HH_DO(m_.Charge(keys->size()));
      for (uint32_t at = keys->first(); at != keys->end(); at = keys->next(at)) {
        const Value key = keys->key_at(at);
        Value field = GetField(right, key);
        if (TypeStructure(field).Has(kOptional)) {
          const Value earlier = GetField(left, key);
          field = SetOptional(Unite(SetOptional(earlier, false), SetOptional(field, false)),
                              TypeStructure(earlier).Has(kOptional));
        }
        Array::Set(m_.heap(), fields, key, std::move(field));
      }
    }
    left = {std::move(fields), Unite(left.unknown_field_type, right.unknown_field_type)};
    return true;
  }

  // The union of the merges with each member of `union_type` between `prefix` and `suffix`.
  Value Distribute(const Types& prefix, TypeStructure union_type, absl::Span<const Value> suffix) {
    Types members;
    for (const Value& member : union_type.List("union_types")) {
      HH_TRY(branch, Merge(Concatenate(Concatenate(prefix, {&member, 1}), suffix)));
      if (TypeStructure(branch).kind() == TypeKind::kUnion) {
        members.append_range(TypeStructure(branch).List("union_types"));
      } else if (!IsBottom(branch)) {
        members.push_back(std::move(branch));
      }
    }
    if (members.size() > 1) return NewListType(TypeKind::kUnion, "union_types", std::move(members));
    return members.empty() ? NewType(TypeKind::kNothing) : members.front();
  }

  // The last of `prefix` is no shape, so the operands on its two sides stay apart.
  Value MergeAfterResidual(Types prefix, absl::Span<const Value> rest) {
    HH_TRY(suffix, Merge(rest));
    const TypeStructure type(suffix);
    if (IsBottom(suffix)) return suffix;
    if (type.kind() == TypeKind::kUnion) return Distribute(prefix, type, {});
    if (type.Has(kOperands)) {
      prefix.append_range(type.List(kOperands));
    } else if (!IsEmpty(ReadShape(type))) {
      prefix.push_back(suffix);
    }
    return NewListType(TypeKind::kShape, kOperands, std::move(prefix));
  }

  Machine& m_;
};

}  // namespace

Value MergeShapeSplat(Machine& m, absl::Span<const Value> operands, bool& is_invalid) {
  ShapeMerger merger(m);
  for (const Value& operand : operands) {
    HH_TRY(is_valid, merger.IsValidOperand(operand));
    is_invalid = is_invalid || !*is_valid;
  }
  return merger.Merge(operands);
}

}  // namespace hhfuzz::eval
