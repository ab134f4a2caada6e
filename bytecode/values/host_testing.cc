#include "bytecode/values/host_testing.h"

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {

std::string Show(const Value& value) {
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_int()) return absl::StrCat(value.as_int());
  if (value.is_string())
    return absl::StrCat("\"", absl::CHexEscape(value.as_string().view()), "\"");
  if (IsClassPointer(value)) return absl::StrCat(StringOf(value).view(), "::class");
  std::string text;
  if (value.is_double()) {
    AppendDouble(text, value.as_double());
    return text.find_first_of(".N") == std::string::npos ? text + ".0" : text;
  }
  if (value.is_object()) {
    const Value* elements = ContainerElements(value);
    return absl::StrCat(DescribeType(value), "{", elements != nullptr ? Show(*elements) : "", "}");
  }
  if (!value.is_array()) return DescribeType(value);
  const Array& array = value.as_array();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    absl::StrAppend(&text, text.empty() ? "" : ",",
                    value.is_dict() ? Show(array.key_at(at)) + "=>" : "", Show(array.value_at(at)));
  }
  return absl::StrCat(ArrayTypeName(value), "[", text, "]");
}

std::string FakeHost::Report(const Value& result) {
  return std::exchange(log_, "") + (result.failed() ? "" : Show(result));
}

Value FakeHost::Fill(Kind kind, std::initializer_list<Value> elements) {
  Value array = Array::New(heap(), kind);
  for (const Value& element : elements) Array::Append(heap(), array, element);
  return array;
}

Value FakeHost::Dict(std::initializer_list<std::pair<Value, Value>> entries) {
  Value dict = Array::New(heap(), Kind::kDict);
  for (const auto& [key, element] : entries) Array::Set(heap(), dict, key, element);
  return dict;
}

ClassRef& FakeHost::ClassNamed(absl::string_view name) {
  ClassRef& cls = classes_[std::string(name)];
  cls.name = &Name(name);
  return cls;
}

Value FakeHost::Instance(absl::string_view class_name, Value properties) {
  Value object = Object::New(heap(), ClassNamed(class_name), 1, 0);
  object.as_object().dynamic_properties() = std::move(properties);
  return object;
}

Failure FakeHost::Exhaust(Resource resource) {
  constexpr std::array kNames = {"steps", "memory", "nesting"};
  return Throw("Exhausted", kNames[static_cast<size_t>(resource)]);
}

bool FakeHost::Raise(Severity severity, absl::string_view message) {
  return Write(absl::StrCat("[E", static_cast<int>(severity), " ", message, "] "));
}

Failure FakeHost::Throw(absl::string_view class_name, absl::string_view message) {
  absl::StrAppend(&log_, class_name, ": ", message);
  return {};
}

bool FakeHost::Write(absl::string_view output) {
  absl::StrAppend(&log_, output);
  return true;
}

Value FakeHost::Call(const Value& /*callable*/, absl::Span<const Value> /*arguments*/) {
  return Fatal("no functions");
}

Result<bool> FakeHost::HasMethod(const ClassRef& /*cls*/, absl::string_view name) {
  return methods.contains(std::string(name));
}

Value FakeHost::CallMethod(Object& /*object*/, absl::string_view name,
                           absl::Span<const Value> /*arguments*/) {
  return methods.at(std::string(name))();
}

Value FakeHost::NewCollection(CollectionType type, Value elements) {
  constexpr std::array kNames = {"Vector", "Map", "Set", "Pair", "ImmVector", "ImmMap", "ImmSet"};
  ClassRef& cls = ClassNamed(kNames[static_cast<size_t>(type)]);
  cls.collection = type;
  Value collection = Object::New(heap(), cls, 1, Object::kCollectionSlots);
  collection.as_object().slots()[Object::kElementsSlot] = std::move(elements);
  return collection;
}

}  // namespace hhfuzz
