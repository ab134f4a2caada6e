#include "bytecode/values/value_text.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/values/array.h"
#include "bytecode/values/object.h"
#include "bytecode/values/string.h"

namespace hhfuzz {
namespace {

std::string DescribeValueWithin(const Value& value, int depth);

std::string DescribeElements(const Array& array, int depth) {
  constexpr uint32_t kMaxShown = 8;
  std::string text = array.has_legacy_mark() ? " (marked)[" : "[";
  uint32_t shown = 0;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (shown > 0) text += ", ";
    if (depth == 0 || shown++ == kMaxShown) return text + "...]";
    if (array.kind == Kind::kDict) {
      absl::StrAppend(&text, DescribeValueWithin(array.key_at(at), 0), " => ");
    }
    text += DescribeValueWithin(array.value_at(at), depth - 1);
  }
  return text + "]";
}

std::string DescribeValueWithin(const Value& value, int depth) {
  constexpr size_t kMaxBytes = 60;
  const absl::string_view counted = value.is_counted() ? "counted " : "";
  switch (value.kind()) {
    case Kind::kUninit:
    case Kind::kFailed:
      return "unset";
    case Kind::kNull:
      return "null";
    case Kind::kBool:
      return value.as_bool() ? "true" : "false";
    case Kind::kInt:
      return absl::StrCat(value.as_int());
    case Kind::kDouble:
      return absl::StrFormat("float(%.17g)", value.as_double());
    case Kind::kString:
      return absl::StrCat(counted, "\"",
                          absl::CHexEscape(value.as_string().view().substr(0, kMaxBytes)),
                          value.as_string().size() > kMaxBytes ? "\"..." : "\"");
    case Kind::kVec:
      return absl::StrCat(counted, "vec", DescribeElements(value.as_array(), depth));
    case Kind::kDict:
      return absl::StrCat(counted, "dict", DescribeElements(value.as_array(), depth));
    case Kind::kKeyset:
      return absl::StrCat(counted, "keyset", DescribeElements(value.as_array(), depth));
    case Kind::kObject:
      return absl::StrCat("object(", value.as_object().cls().name->view(), ")");
    case Kind::kClass:
      return absl::StrCat("class(", value.as_class().name->view(), ")");
    case Kind::kLazyClass:
      return absl::StrCat("lazy class(", value.as_string().view(), ")");
    case Kind::kEnumClassLabel:
      return absl::StrCat("#", value.as_string().view());
    case Kind::kFunc:
      return absl::StrCat("function(", value.as_func().name->view(), ")");
    case Kind::kClsMeth:
      return "a method pointer";
    case Kind::kRFunc:
      return "a reified function pointer";
    case Kind::kRClsMeth:
      return "a reified method pointer";
  }
  return {};
}

}  // namespace

std::string DescribeValue(const Value& value) { return DescribeValueWithin(value, 3); }

}  // namespace hhfuzz
