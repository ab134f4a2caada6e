#include "evaluator/natives/serialization/serializable.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "evaluator/runtime/properties.h"

namespace hhfuzz::eval {

bool CheckPlainClass(Machine& m, const LinkedClass& cls) {
  const LinkedClass* library_class = &cls;
  while (library_class != nullptr && !library_class->unit->is_library) {
    library_class = library_class->super();
  }
  const bool is_plain =
      library_class == nullptr || cls.is_throwable || library_class->name->view() == "stdClass";
  if (is_plain && !cls.is_reified && !cls.has_reified_parent) return true;
  return m.Unsupported(absl::StrCat("serialization of class ", cls.name->view()));
}

Value GetSerializedProperties(Machine& m, const Object& object) {
  const LinkedClass& cls = GetLinkedClass(object);
  HH_DO(CheckPlainClass(m, cls));
  for (const uint32_t slot : cls.print_order) {
    if (object.slots()[slot].is_uninit() && cls.properties[slot].is(Attr::kLateInit)) {
      return ReadBeforeInitialization(m, cls.properties[slot]);
    }
  }
  return m.Properties(object);
}

Failure RefusePointer(Machine& m, const Value& pointer) {
  if (pointer.kind() == Kind::kFunc) {
    if (!Linked(pointer.as_func()).is(Attr::kIsMethCaller)) {
      return RefusePointerCast(m, pointer, "string");
    }
    return m.Throw("InvalidOperationException", "Cannot serialize meth_caller");
  }
  return m.Throw(
      "InvalidOperationException",
      absl::StrCat("Unable to serialize ", pointer.kind() == Kind::kClsMeth ? "" : "reified ",
                   pointer.kind() == Kind::kRFunc ? "function" : "class meth", " pointer"));
}

Value DescribeJsonError(Machine& m, JsonError error) {
  // In the order of JsonError.
  constexpr auto kMessages = std::to_array<absl::string_view>(
      {"No error", "Maximum stack depth exceeded", "State mismatch (invalid or malformed JSON)",
       "Control character error, possibly incorrectly encoded", "Syntax error",
       "Malformed UTF-8 characters, possibly incorrectly encoded", "Recursion detected",
       "Inf and NaN cannot be JSON encoded", "Type is not supported"});
  if (error == JsonError::kNone) return Value::Null();
  std::array parts = {Value::Int(static_cast<int64_t>(error)),
                      String::New(m.heap(), kMessages[static_cast<size_t>(error)])};
  return Array::NewVec(m.heap(), absl::MakeSpan(parts));
}

}  // namespace hhfuzz::eval
