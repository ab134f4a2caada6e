#include "optimizer/interp/constant_folder.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "bytecode/edit/literals.h"

namespace hhfuzz::opt {
namespace {

constexpr int64_t kMemoryLimit = int64_t{128} << 10;
constexpr int64_t kStepLimit = 4096;
constexpr uint32_t kMaxStringSize = 2048;
constexpr int64_t kMaxArrayWeight = 256;

// Whether the value has at most `weight` elements, at any depth.
bool IsSmall(const Value& value, int64_t& weight) {
  if (value.is_string()) return value.as_string().size() <= kMaxStringSize;
  if (!value.is_array()) return true;
  const Array& array = value.as_array();
  if ((weight -= array.size()) < 0) return false;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (!IsSmall(array.value_at(at), weight)) return false;
  }
  return true;
}

bool IsSmall(const Value& value) {
  int64_t weight = kMaxArrayWeight;
  return IsSmall(value, weight);
}

Kind GetArrayKind(Type array) {
  if (array.Could(kVec)) return Kind::kVec;
  return array.Could(kDict) ? Kind::kDict : Kind::kKeyset;
}

}  // namespace

void ConstantFolder::Start(const Program& program, Pool& pool) {
  pool_ = &pool;
  set_options(program.options);
  set_semantics(*program.semantics);
  heap().Reset(kMemoryLimit, kStepLimit);
}

Value ConstantFolder::ToValue(Type constant) {
  switch (constant.detail()) {
    case Detail::kInt:
      return Value::Int(constant.integer());
    case Detail::kDouble:
      return Value::Double(constant.real());
    case Detail::kName:
      if (constant.Is(kStr)) return Value::Of(constant.string());
      return constant.Is(kLabel) ? Value::EnumClassLabel(constant.string())
                                 : Value::LazyClass(constant.string());
    case Detail::kLiteral:
      return Value::Of(constant.literal());
    default:
      break;
  }
  if (!constant.Is(kArray))
    return constant.Is(kNull) ? Value::Null() : Value::Bool(constant.Is(kTrue));
  Value array = Array::New(heap(), GetArrayKind(constant));
  if (!constant.has(Detail::kElements)) return array;
  const Elements& elements = constant.elements();
  for (size_t i = 0; i < elements.values.size(); ++i) {
    Value element = ToValue(elements.values[i]);
    if (array.is_dict()) {
      Array::Set(heap(), array, ToValue(elements.keys[i]), std::move(element));
    } else {
      Array::Append(heap(), array, std::move(element));
    }
  }
  return array;
}

std::optional<Type> ConstantFolder::Fold(absl::Span<const Type> operands, Operation operation) {
  if (!std::ranges::all_of(operands, [](Type t) { return t.IsConstant(); })) {
    return std::nullopt;
  }
  if (heap().steps_left() != kStepLimit) heap().Reset(kMemoryLimit, kStepLimit);
  absl::InlinedVector<Value, 4> values;
  for (const Type operand : operands) {
    values.push_back(ToValue(operand));
    if (!IsSmall(values.back())) return std::nullopt;
  }
  threw_ = false;
  const Value result = operation(*this, absl::MakeSpan(values));
  if (result.failed()) return threw_ ? std::optional<Type>(kBottom) : std::nullopt;
  if (result.kind() <= Kind::kInt) return Type::Of(result);
  if (!IsSmall(result) || !IsLiteral(result)) return std::nullopt;
  return Type::Of(pool_->MakeStatic(result)).AnyStaticness();
}

std::optional<Instr> ConstantFolder::InstrFor(Type constant) {
  const Value value = ToValue(constant);
  if (!IsSmall(value) || !IsLiteral(value)) return std::nullopt;
  return InstrOfLiteral(*pool_, value);
}

}  // namespace hhfuzz::opt
