#include "optimizer/types/type.h"

#include <cmath>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace hhfuzz::opt {
namespace {

Type OfArray(const Array& array, Bits empty, Bits filled) {
  const Type type = array.empty() ? Type(empty & kStatic)
                                  : Type::FromPointer(filled & kStatic, Detail::kLiteral, &array);
  return type.WithIrregular(array.has_legacy_mark());
}

// Wider sets come first, so that a type is spelled with few names.
constexpr std::pair<Bits, absl::string_view> kKindNames[] = {
    {kCell, "Cell"},
    {kInitCell, "InitCell"},
    {kInitCell & ~kNull, "NonNull"},
    {kUninit, "Uninit"},
    {kNull, "Null"},
    {kBool, "Bool"},
    {kFalse, "False"},
    {kTrue, "True"},
    {kInt, "Int"},
    {kDbl, "Dbl"},
    {kStr, "Str"},
    {kArray, "Array"},
    {kVec, "Vec"},
    {kDict, "Dict"},
    {kKeyset, "Keyset"},
    {kEmptyVec, "EmptyVec"},
    {kEmptyDict, "EmptyDict"},
    {kEmptyKeyset, "EmptyKeyset"},
    {kFilledVec, "FilledVec"},
    {kFilledDict, "FilledDict"},
    {kFilledKeyset, "FilledKeyset"},
    {kObj, "Obj"},
    {kCls, "Cls"},
    {kLazyCls, "LazyCls"},
    {kFunc, "Func"},
    {kClsMeth, "ClsMeth"},
    {kRFunc, "RFunc"},
    {kRClsMeth, "RClsMeth"},
    {kLabel, "Label"},
};

std::string KindsToString(Bits bits) {
  std::vector<std::string> names;
  for (const auto& [kinds, name] : kKindNames) {
    // A set that mixes counted kinds with others has no static or counted form of its own.
    const bool has_staticness = (kinds & ~(kStatic | kCounted)) == 0;
    if ((bits & kinds) == kinds) {
      names.emplace_back(name);
    } else if (has_staticness && (bits & kinds) == (kinds & kStatic)) {
      names.push_back(absl::StrCat("S", name));
    } else if (has_staticness && (bits & kinds) == (kinds & kCounted)) {
      names.push_back(absl::StrCat("Counted", name));
    } else {
      continue;
    }
    bits = bits & ~kinds;
  }
  return absl::StrJoin(names, "|");
}

std::string LiteralToString(const Array& array) {
  constexpr uint32_t kShown = 8;
  std::string text;
  uint32_t shown = 0;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (shown++ == kShown) return absl::StrCat("=[", text, ", ...]");
    absl::StrAppend(&text, shown > 1 ? ", " : "");
    if (array.kind == Kind::kDict)
      absl::StrAppend(&text, ToString(Type::Of(array.key_at(at))), ": ");
    const Type value = Type::Of(array.value_at(at));
    absl::StrAppend(&text, ToString(value.has(Detail::kLiteral) ? value.WithoutDetail() : value));
  }
  return absl::StrCat("=[", text, "]");
}

std::string EntriesToString(const Elements& elements) {
  std::string text;
  for (size_t i = 0; i < elements.values.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "");
    if (!elements.keys.empty()) absl::StrAppend(&text, ToString(elements.keys[i]), ": ");
    absl::StrAppend(&text, ToString(elements.values[i]));
  }
  return text;
}

std::string ElementsToString(const Elements& elements) {
  if (elements.leading != nullptr) {
    return absl::StrCat("{", EntriesToString(*elements.leading), ", ...",
                        EntriesToString(*elements.trailing), "}");
  }
  const std::string text = EntriesToString(elements);
  if (elements.form == Elements::Form::kUniform) return absl::StrCat("[", text, "]");
  return elements.keys.empty() ? absl::StrCat("(", text, ")") : absl::StrCat("{", text, "}");
}

std::string BoundsToString(Type type) {
  std::string text(type.cls().name->view());
  for (const ClassInfo* interface : type.additional_interfaces()) {
    absl::StrAppend(&text, "&", interface->name->view());
  }
  return text;
}

std::string DetailToString(Type type) {
  const absl::string_view mark = type.is_this() ? " this" : "";
  switch (type.detail()) {
    case Detail::kNone:
      return "";
    case Detail::kInt:
      return absl::StrCat("=", type.integer());
    case Detail::kDouble:
      return absl::StrFormat("=%.17g", type.real());
    case Detail::kName:
      return absl::StrCat("=\"", absl::CEscape(type.string().view()), "\"");
    case Detail::kLiteral:
      return LiteralToString(type.literal());
    case Detail::kElements:
      return ElementsToString(type.elements());
    case Detail::kExact:
      return absl::StrCat("=", type.cls().name->view(), mark);
    case Detail::kSubclass:
      return absl::StrCat("<=", BoundsToString(type), mark);
    case Detail::kAwaitable:
      return absl::StrCat("<=", absl::StripPrefix(type.wait_handle().cls().name->view(), "HH\\"),
                          "<", ToString(type.awaited()), ">");
  }
  return "";
}

}  // namespace

Type Type::Of(const Value& value) {
  switch (value.kind()) {
    case Kind::kUninit:
      return kUninit;
    case Kind::kNull:
      return kNull;
    case Kind::kBool:
      return Bool(value.as_bool());
    case Kind::kInt:
      return Int(value.as_int());
    case Kind::kDouble:
      return Double(value.as_double());
    case Kind::kString:
      return Named(kStaticStr, value.as_string());
    case Kind::kLazyClass:
      return Named(kLazyCls, value.as_string());
    case Kind::kEnumClassLabel:
      return Named(kLabel, value.as_string());
    case Kind::kVec:
      return OfArray(value.as_array(), kEmptyVec, kFilledVec);
    case Kind::kDict:
      return OfArray(value.as_array(), kEmptyDict, kFilledDict);
    case Kind::kKeyset:
      return OfArray(value.as_array(), kEmptyKeyset, kFilledKeyset);
    default:
      return kInitCell;
  }
}

Type Type::Or(Bits kinds) const {
  const Type base = (kinds & kDetailable) != 0 ? WithoutDetail() : *this;
  return base.WithBits(bits() | kinds)
      .WithIrregular(may_be_irregular() || (kinds & (kVec | kDict)) != 0);
}

std::string ToString(Type type) {
  if (type.empty()) return "Bottom";
  const Bits detailed = type.detailed_bits();
  const Bits rest = type.bits() & ~detailed;
  if (detailed == kBottom) return KindsToString(rest);
  const std::string narrowed = KindsToString(detailed) + DetailToString(type);
  return rest == kBottom ? narrowed : absl::StrCat(KindsToString(rest), "|", narrowed);
}

}  // namespace hhfuzz::opt
