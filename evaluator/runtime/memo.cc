#include "evaluator/runtime/memo.h"

#include <bit>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"

namespace hhfuzz::eval {
namespace {

enum class Tag : uint8_t {
  kNull = 0xe0,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kString,
  kObject,
  kContainer,
  kClass,
  kFunc,
  kClsMeth,
  kRFunc,
  kRClsMeth,
  kStop,
  kLabel,
};

Tag GetStopTag(const Machine& m) {
  return m.semantics().memo_label_tag_precedes_end_tag ? Tag::kLabel : Tag::kStop;
}
Tag GetLabelTag(const Machine& m) { return GetStopTag(m) == Tag::kStop ? Tag::kLabel : Tag::kStop; }

void AppendTag(Tag tag, std::string& key) { key += static_cast<char>(tag); }

void AppendBytes(uint64_t bits, int count, std::string& key) {
  for (int i = 0; i < count; ++i) key += static_cast<char>(bits >> (8 * i));
}

void AppendInt(int64_t number, std::string& key) {
  int width = 3;
  if (number == static_cast<int32_t>(number)) width = 2;
  if (number == static_cast<int16_t>(number)) width = 1;
  if (number == static_cast<int8_t>(number)) width = 0;
  AppendTag(static_cast<Tag>(static_cast<int>(Tag::kInt8) + width), key);
  AppendBytes(static_cast<uint64_t>(number), 1 << width, key);
}

bool Append(Machine& m, const Value& value, int depth, std::string& key);

bool AppendElements(Machine& m, const Value& container, int depth, std::string& key) {
  const Array& array = container.as_array();
  AppendTag(Tag::kContainer, key);
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    HH_DO(Append(m, array.key_at(at), 0, key) && Append(m, array.value_at(at), depth + 1, key));
  }
  AppendTag(GetStopTag(m), key);
  return true;
}

bool AppendObject(Machine& m, const Value& value, int depth, std::string& key) {
  if (const Value* elements = ContainerElements(value)) {
    return AppendElements(m, Value(*elements), depth, key);
  }
  Object& object = value.as_object();
  if (!GetLinkedClass(object).IsSubtypeOf(m.SystemClass("HH\\IMemoizeParam"))) {
    return m.Throw("InvalidArgumentException",
                   absl::StrCat("Cannot serialize object of type ", object.cls().name->view(),
                                " because it does not implement HH\\IMemoizeParam"));
  }
  HH_TRY(own_key, m.CallMethod(object, "getInstanceKey", {}));
  HH_TRY(text, ToString(m, own_key));
  AppendTag(Tag::kObject, key);
  AppendMemoText(text.as_string().view(), key);
  return true;
}

void AppendPointer(const Value& pointer, std::string& key) {
  if (pointer.kind() == Kind::kFunc) return AppendMemoText(pointer.as_func().name->view(), key);
  AppendMemoText(pointer.as_cls_meth().cls->name->view(), key);
  AppendMemoText(Linked(*pointer.as_cls_meth().method).FullName(), key);
}

bool Append(Machine& m, const Value& value, int depth, std::string& key) {
  constexpr int kMaxDepth = 256;
  if (depth > kMaxDepth) return m.Throw("InvalidArgumentException", "Array depth exceeded");
  HH_DO(m.Charge(1) && m.ReserveString(key.size()));
  switch (value.kind()) {
    case Kind::kUninit:
    case Kind::kNull:
    case Kind::kFailed:
      AppendTag(Tag::kNull, key);
      break;
    case Kind::kBool:
      AppendTag(value.as_bool() ? Tag::kTrue : Tag::kFalse, key);
      break;
    case Kind::kInt:
      AppendInt(value.as_int(), key);
      break;
    case Kind::kDouble:
      AppendTag(Tag::kDouble, key);
      AppendBytes(CanonicalBits(value.as_double()), sizeof(double), key);
      break;
    case Kind::kString:
    case Kind::kClass:
    case Kind::kLazyClass:
    case Kind::kEnumClassLabel:
      AppendTag(value.kind() == Kind::kEnumClassLabel ? GetLabelTag(m) : Tag::kString, key);
      AppendMemoText(StringOf(value).view(), key);
      break;
    case Kind::kVec:
    case Kind::kDict:
    case Kind::kKeyset:
    case Kind::kObject:
      return AppendObject(m, value, depth, key);
    case Kind::kFunc:
    case Kind::kClsMeth:
      AppendTag(value.kind() == Kind::kFunc ? Tag::kFunc : Tag::kClsMeth, key);
      AppendPointer(value, key);
      break;
    case Kind::kRFunc:
    case Kind::kRClsMeth:
      AppendTag(value.kind() == Kind::kRFunc ? Tag::kRFunc : Tag::kRClsMeth, key);
      AppendPointer(value.as_object().slots()[Object::kPointerSlot], key);
      return Append(m, value.as_object().slots()[Object::kGenericsSlot], depth + 1, key);
  }
  return true;
}

struct Cache {
  Value* dict;
  Value key;
};

Result<Cache> CacheFor(Machine& m, LocalRange keys) {
  const Frame& frame = *m.frame;
  const LinkedFunc& func = *frame.func;
  std::string key;
  AppendInt(func.id, key);
  const bool is_per_class = func.is(FuncFlag::kMemoizeWrapperLsb) && frame.late_bound() != nullptr;
  AppendInt(is_per_class ? frame.late_bound()->id : 0, key);
  for (const Value& part : absl::MakeSpan(frame.locals + keys.first, keys.count)) {
    if (!Has(kKeyKinds, part)) return m.Fatal("Memoization keys can only be ints or strings");
    HH_DO(Append(m, part, 0, key));
  }
  Object* self = frame.self();
  const bool is_per_object = self != nullptr && GetLinkedClass(*self).has_memo_slot &&
                             GetLinkedClass(*self).layout == Layout::kPlain;
  Value& dict = is_per_object ? self->slots().back() : m.state.memos;
  if (dict.is_uninit()) dict = Array::New(m.heap(), Kind::kDict);
  HH_TRY(text, m.NewString(key));
  return Cache{&dict, std::move(text)};
}

}  // namespace

uint64_t CanonicalBits(double number) {
  return std::bit_cast<uint64_t>(std::isnan(number) ? std::numeric_limits<double>::quiet_NaN()
                                                    : number);
}

void AppendMemoText(absl::string_view text, std::string& key) {
  AppendInt(static_cast<int64_t>(text.size()), key);
  key.append(text.data(), text.size());
}

bool AppendMemoKey(Machine& m, const Value& value, std::string& key) {
  return Append(m, value, 0, key);
}

Value MemoKey(Machine& m, const Value& value) {
  if (value.is_int()) return value;
  if (IsStringish(value) && (!value.is_class() || m.semantics().class_memo_key_is_name)) {
    // A string is its own key unless it could be taken for a tag. Its terminator cannot.
    const String& text = StringOf(value);
    if (static_cast<Tag>(text.data()[0]) < Tag::kNull) return Value::Of(text);
  }
  std::string key;
  HH_DO(AppendMemoKey(m, value, key));
  return value.is_null() || value.is_bool() ? Value::Of(m.Intern(key)) : m.NewString(key);
}

Result<MemoEntry> FindMemo(Machine& m, LocalRange keys) {
  HH_TRY(cache, CacheFor(m, keys));
  const Value* stored = cache->dict->as_array().Find(cache->key);
  if (stored == nullptr) return MemoEntry{};
  const absl::Span<const Value> parts = stored->as_array().elements();
  return MemoEntry{parts[0], parts[1].as_bool()};
}

bool StoreMemo(Machine& m, LocalRange keys, const MemoEntry& entry) {
  HH_TRY(cache, CacheFor(m, keys));
  Value parts[] = {entry.value, Value::Bool(entry.is_eager)};
  Array::Set(m.heap(), *(*cache).dict, cache->key, Array::NewVec(m.heap(), absl::MakeSpan(parts)));
  return true;
}

}  // namespace hhfuzz::eval
