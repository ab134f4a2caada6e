#include "evaluator/types/assertions.h"

#include "absl/strings/match.h"
#include "bytecode/ir/array_specialization.h"

namespace hhfuzz::eval {
namespace {

// An assertion costs one step, and may stand in a loop that grows its array. So beyond this many
// elements of a packed array, only its last kCheckedTailSize are checked.
constexpr uint32_t kCheckedHeadSize = 256;
constexpr uint32_t kCheckedTailSize = 16;

uint32_t GetAssertedBit(const Value& value) {
  using enum AssertedType::Bit;
  const bool counted = value.is_counted();
  switch (value.kind()) {
    case Kind::kUninit:
      return kUninit;
    case Kind::kNull:
      return kNull;
    case Kind::kBool:
      return kBool;
    case Kind::kInt:
      return kInt;
    case Kind::kDouble:
      return kDouble;
    case Kind::kString:
      return counted ? kCountedString : kStaticString;
    case Kind::kVec:
      return counted ? kCountedVec : kStaticVec;
    case Kind::kDict:
      return counted ? kCountedDict : kStaticDict;
    case Kind::kKeyset:
      return counted ? kCountedKeyset : kStaticKeyset;
    case Kind::kObject:
      return kObject;
    case Kind::kClass:
      return kClass;
    case Kind::kLazyClass:
      return kLazyClass;
    case Kind::kFunc:
      return kFunc;
    case Kind::kClsMeth:
      return kClsMeth;
    case Kind::kRFunc:
      return kRFunc;
    case Kind::kRClsMeth:
      return kRClsMeth;
    case Kind::kEnumClassLabel:
      return kEnumClassLabel;
    case Kind::kFailed:
      break;
  }
  return 0;
}

// `value` has one of the kinds in `bits`.
bool MatchesClass(const Machine& m, const Value& value, uint32_t bits, absl::string_view name) {
  if (!value.is_object() && !value.is_class()) return true;
  const ClassRef& cls = value.is_object() ? value.as_object().cls() : value.as_class();
  if (cls.name->view() == name || absl::EqualsIgnoreCase(cls.name->view(), name)) return true;
  if ((bits & AssertedType::kExactly) != 0) return false;
  const LinkedClass* base = m.definitions.FindClass(name);
  return base != nullptr && Linked(cls).IsSubtypeOf(*base);
}

bool MatchesElements(const Machine& m, const Array& array, const TypeTree& type);

bool MatchesType(const Machine& m, const Value& value, const TypeTree& type) {
  if ((type.bits & GetAssertedBit(value)) == 0) return false;
  if (NamesClass(type.bits)) return MatchesClass(m, value, type.bits, type.class_name);
  return (type.bits & AssertedType::kSpecialized) == 0 || !value.is_array() ||
         MatchesElements(m, value.as_array(), type);
}

bool MatchesElements(const Machine& m, const Array& array, const TypeTree& type) {
  if (array.empty()) return !type.is_non_empty;
  const bool is_packed = type.shape == TypeTree::Shape::kPacked;
  if (!is_packed && (type.shape == TypeTree::Shape::kTuple ? array.size() != type.elements.size()
                                                           : array.size() < type.elements.size())) {
    return false;
  }
  const size_t head_size = is_packed ? kCheckedHeadSize : type.elements.size();
  uint32_t index = 0;
  for (uint32_t at = array.first(); at != array.end() && index < head_size;
       at = array.next(at), ++index) {
    const Value key = array.key_at(at);
    if (!key.is_int() || key.as_int() != index ||
        !MatchesType(m, array.value_at(at), type.elements[is_packed ? 0 : index])) {
      return false;
    }
  }
  if (!is_packed) return true;
  if (array.size() - index > kCheckedTailSize) index = array.size() - kCheckedTailSize;
  for (; index < array.size(); ++index) {
    const Value* element = array.Find(int64_t{index});
    if (element == nullptr || !MatchesType(m, *element, type.elements.front())) return false;
  }
  return true;
}

}  // namespace

bool HoldsAssertion(const Machine& m, const Value& value, AssertedType type) {
  if ((type.bits & GetAssertedBit(value)) == 0) return false;
  if (NamesClass(type.bits))
    return MatchesClass(m, value, type.bits, m.pool().text(type.class_name));
  if ((type.bits & AssertedType::kSpecialized) == 0) return true;
  const std::optional<TypeTree> tree =
      ParseSpecialization(type.bits, m.pool().text(type.class_name));
  return tree && MatchesType(m, value, *tree);
}

}  // namespace hhfuzz::eval
