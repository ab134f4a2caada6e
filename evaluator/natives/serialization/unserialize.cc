// unserialize().

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/numbers.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/natives/serialization/serializable.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/properties.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {
namespace {

// Only a value can be the target of a back reference, but a collection's key uses up an id too.
enum class Role : uint8_t { kValue, kKey, kCollectionKey };

// A failure is either a malformed input, which sets error(), or that of the Machine.
class Unserializer {
 public:
  Unserializer(Machine& m, absl::string_view text) : m_(m), rest_(text) {}

  const std::string& error() const { return error_; }

  Value ReadAll() {
    HH_TRY(value, Read(Role::kValue));
    for (const Value& object : sleeping_objects_) {
      object.as_object().flags |= kUnderConstruction;
      const Value result = m_.CallMethod(object.as_object(), "__wakeup", {});
      Lock(object.as_object());
      HH_DO(!result.failed());
    }
    return value;
  }

 private:
  template <typename... Parts>
  Failure Reject(const Parts&... parts) {
    error_ = absl::StrCat(parts...);
    return {};
  }

  bool CheckNotAtEnd() {
    return !rest_.empty() || Reject("Unexpected end of buffer during unserialization");
  }

  Result<absl::string_view> Take(size_t size) {
    HH_DO(CheckNotAtEnd());
    const absl::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool Expect(absl::string_view expected) {
    for (size_t i = 0; i < expected.size(); ++i) {
      HH_TRY(actual, Take(1));
      if (*actual != expected.substr(i, 1)) {
        return Reject("Expected '", expected.substr(i, 1), "' but got '", *actual, "'");
      }
    }
    return true;
  }

  // Wraps on overflow, and gives 0 if there are no digits.
  Result<int64_t> ReadInt() {
    HH_DO(CheckNotAtEnd());
    const bool is_negative = absl::ConsumePrefix(&rest_, "-");
    uint64_t magnitude = 0;
    for (; !rest_.empty() && absl::ascii_isdigit(rest_.front()); rest_.remove_prefix(1)) {
      magnitude = magnitude * 10 + (rest_.front() - '0');
    }
    return static_cast<int64_t>(is_negative ? 0 - magnitude : magnitude);
  }

  Value ReadDouble() {
    const double sign = absl::ConsumePrefix(&rest_, "-") ? -1 : 1;
    if (absl::ConsumePrefix(&rest_, "INF")) return Value::Double(sign * HUGE_VAL);
    if (absl::ConsumePrefix(&rest_, "NAN")) return Value::Double(std::nan(""));
    HH_TRY(digits, Take(rest_.find_first_not_of("0123456789.eE+-")));
    double unused = 0;
    if (digits->empty() ||
        std::from_chars(digits->begin(), digits->end(), unused).ptr != digits->end()) {
      return m_.Unsupported("unserialize of a malformed float");
    }
    return Value::Double(sign * StringToDouble(*digits));
  }

  Result<absl::string_view> ReadText(absl::string_view open = ":\"",
                                     absl::string_view close = "\"") {
    constexpr int64_t kMaxSize = 64 << 20;
    HH_TRY(size, ReadInt());
    if (*size >= kMaxSize) return Reject("Size of serialized string (", *size, ") exceeds max");
    if (*size < 0) return Reject("Size of serialized string (", *size, ") must not be negative");
    HH_DO(Expect(open));
    HH_TRY(text, Take(*size));
    HH_DO(Expect(close));
    return text;
  }

  Result<int64_t> ReadCount() {
    HH_TRY(count, ReadInt());
    HH_DO(Expect(":{"));
    if (*count < 0 || *count > std::numeric_limits<int32_t>::max()) {
      return Reject("Array size out of bounds");
    }
    // HHVM allocates for `count` elements first, which may exceed its memory limit.
    if (*count > std::ssize(rest_) + (1 << 16))
      return m_.Unsupported("unserialize of a huge array");
    return count;
  }

  Value Read(Role role) {
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.Charge(1));
    HH_TRY(tag, Take(1));
    const size_t id = targets_.size();
    if (*tag != "R" && role != Role::kKey) targets_.emplace_back(Value::Failed());
    HH_DO(Expect(*tag == "N" ? ";" : ":"));
    if (role != Role::kValue && absl::StrContains("aDXYxyvkOVKC", *tag))
      return Reject("Invalid key");
    const bool is_target = *tag != "R" && role == Role::kValue;
    if (is_target) targets_[id] = Value();
    HH_TRY(value, ReadContents(*tag, id));
    if (is_target) targets_[id] = value;
    return role != Role::kValue && value.is_lazy_class() ? Value::Of(value.as_string()) : value;
  }

  Value ReadContents(absl::string_view tag, size_t id) {
    if (tag == "N") return Value::Null();
    if (absl::StrContains("aDXYxyvk", tag)) return ReadArray(tag.front());
    if (absl::StrContains("OVK", tag)) return ReadObject(tag, id);
    if (tag == "C") return ReadCustomObject();
    if (tag == "L") return m_.Unsupported("unserialize of a resource");
    if (tag == "s") {
      HH_TRY(text, ReadText());
      rest_ = rest_.substr(rest_.empty() ? 0 : 1);  // HHVM does not check this terminator.
      return m_.NewString(*text);
    }
    HH_TRY(scalar, ReadScalar(tag));
    HH_DO(Expect(";"));
    return scalar;
  }

  Value ReadScalar(absl::string_view tag) {
    if (tag == "d") return ReadDouble();
    if (tag == "l" || tag == "e") {
      HH_TRY(name, ReadText());
      HH_DO(m_.Charge(std::ssize(*name)));
      return tag == "l" ? Value::LazyClass(m_.Intern(*name))
                        : Value::EnumClassLabel(m_.Intern(*name));
    }
    if (!absl::StrContains("birR", tag)) return Reject("Unknown type '", tag, "'");
    HH_TRY(number, ReadInt());
    if (tag == "b") return Value::Bool(*number != 0);
    if (tag == "i") return Value::Int(*number);
    if (*number <= 0 || *number > std::ssize(targets_))
      return Reject("Id ", *number, " out of range");
    const Value& target = targets_[*number - 1];
    if (target.failed()) {
      return Reject("Referring to collection keys using the 'r' encoding is not supported");
    }
    if (target.is_uninit())
      return m_.Unsupported("unserialize of a reference to an unfinished value");
    return target;
  }

  Value ReadKey(Role role, absl::string_view message = "Invalid key") {
    HH_TRY(key, Read(role));
    if (!IsArrayKey(key)) return Reject(message);
    return key;
  }

  bool CheckTerminated(absl::string_view message) {
    const char last = *(rest_.data() - 1);
    return last == ';' || last == '}' || Reject(message);
  }

  Value ReadArray(char tag) {
    const Kind kind = tag == 'k'                      ? Kind::kKeyset
                      : absl::StrContains("vxy", tag) ? Kind::kVec
                                                      : Kind::kDict;
    HH_TRY(count, ReadCount());
    if (absl::StartsWith(rest_, "p")) return m_.Unsupported("unserialize of a provenance tag");
    Value array = Array::New(m_.heap(), kind);
    for (int64_t i = 0; i < *count; ++i) {
      HH_TRY(key, kind == Kind::kVec ? Value::Null()
                  : kind == Kind::kDict
                      ? ReadKey(Role::kKey)
                      : ReadKey(Role::kKey, "Keysets can only contain integers and strings"));
      HH_TRY(element, kind == Kind::kKeyset ? key : Read(Role::kValue));
      if (kind == Kind::kDict) {
        Array::Set(m_.heap(), array, key, std::move(element));
      } else {
        Array::Append(m_.heap(), array, std::move(element));
      }
      if (i + 1 < *count) HH_DO(CheckTerminated("Array element not terminated properly"));
    }
    HH_DO(Expect("}"));
    if (tag == 'X' || tag == 'x') Array::SetLegacyMark(m_.heap(), array, true);
    return array;
  }

  Result<const LinkedClass*> LoadClass(absl::string_view name) {
    const LinkedClass* cls = m_.definitions.FindClass(name);
    if (const LinkedClass* alternative = m_.definitions.FindClass(absl::StrCat("HH\\", name));
        cls == nullptr && alternative != nullptr && alternative->collection) {
      cls = alternative;
    }
    if (cls == nullptr)
      return m_.Unsupported(absl::StrCat("unserialize of undefined class ", name));
    if (!cls->collection) HH_DO(CheckPlainClass(m_, *cls));
    return cls;
  }

  Value ReadObject(absl::string_view tag, size_t id) {
    HH_TRY(name, ReadText());
    HH_DO(Expect(":"));
    HH_TRY(count, ReadCount());
    HH_TRY(found, LoadClass(*name));
    const LinkedClass& cls = **found;
    if (tag != "O" && !cls.collection) return Reject(*name, " is not a collection class");
    if (cls.collection == CollectionType::kPair && *count != 2) {
      return Reject("Pair objects must have exactly 2 elements");
    }
    HH_TRY(object, cls.collection ? NewEmptyCollection(m_, *cls.collection) : Instantiate(m_, cls));
    targets_[id] = object;
    if (!cls.collection) {
      HH_DO(ReadProperties(object.as_object(), *count));
    } else if (*count > 0) {
      const absl::string_view shown =
          tag == "O" ? *name : absl::StripPrefix(cls.name->view(), "HH\\");
      if (tag != (IsMapType(*cls.collection) ? "K" : "V")) {
        return Reject(shown, " does not support the '", tag, "' serialization format");
      }
      HH_DO(ReadElements(object.as_object(), *cls.collection, *count));
    }
    HH_DO(Expect("}"));
    if (cls.FindMethod("__wakeup") != nullptr) sleeping_objects_.push_back(object);
    return object;
  }

  bool ReadElements(Object& collection, CollectionType type, int64_t count) {
    const bool is_hashed = IsMapType(type) || IsSetType(type);
    for (int64_t i = 0; i < count; ++i) {
      HH_TRY(key, IsMapType(type) ? ReadKey(Role::kCollectionKey)
                  : is_hashed     ? Read(Role::kCollectionKey)
                                  : Value::Int(i));
      if (!IsArrayKey(key)) {
        return Reject(absl::StripPrefix(collection.cls().name->view(), "HH\\"),
                      " values must be integers or strings");
      }
      HH_TRY(element, IsSetType(type) ? key : Read(Role::kValue));
      Value& elements = ElementsOf(collection);
      if (!is_hashed && type != CollectionType::kPair) {
        Array::Append(m_.heap(), elements, std::move(element));
      } else if (!is_hashed || elements.as_array().Find(key) == nullptr) {
        Array::Set(m_.heap(), elements, key, std::move(element));
      }
    }
    return true;
  }

  bool ReadProperties(Object& object, int64_t count) {
    const LinkedClass& cls = GetLinkedClass(object);
    for (int64_t i = 0; i < count; ++i) {
      HH_TRY(key, Read(Role::kKey));
      HH_TRY(name, ToString(m_, key));
      HH_TRY(lookup, FindProperty(cls, name.as_string().view()));
      HH_TRY(value, Read(Role::kValue));
      if (i + 1 < count) HH_DO(CheckTerminated("Object property not terminated properly"));
      if (lookup->property != nullptr && lookup->is_accessible) {
        object.slots()[lookup->slot] = std::move(value);
        continue;
      }
      if (cls.is(Attr::kNoDynamicProps))
        return m_.Unsupported("unserialize of a forbidden dynamic property");
      Value& dynamic = object.dynamic_properties();
      if (dynamic.is_uninit()) dynamic = Array::New(m_.heap(), Kind::kDict);
      Array::Set(m_.heap(), dynamic, name, std::move(value));
    }
    for (uint32_t slot = 0; count > 0 && slot < cls.properties.size(); ++slot) {
      Value value = object.slots()[slot];
      if (value.is_uninit()) continue;
      HH_DO(CheckPropertyValue(m_, cls, cls.properties[slot], value));
      object.slots()[slot] = std::move(value);
    }
    Lock(object);
    return true;
  }

  // `key` is mangled as in Host::Properties().
  Result<PropertyLookup> FindProperty(const LinkedClass& cls, absl::string_view key) {
    if (key == absl::string_view("\0native", 7))
      return m_.Unsupported("unserialize of native data");
    const LinkedClass* scope = nullptr;
    if (key.empty() || key.front() == '\0') {
      const size_t end = std::min(key.find('\0', 1), key.size());
      if (key.empty() || end + 1 == key.size()) return m_.Fatal("Cannot access empty property");
      if (end == key.size()) return Reject("Mangled private object property");
      scope = key[1] == '*' ? &cls : m_.definitions.FindClass(key.substr(1, end - 1));
      key.remove_prefix(end + 1);
    }
    HH_TRY(name, m_.NewString(key));
    return FindDeclaredProperty(cls, scope, name.as_string());
  }

  Value ReadCustomObject() {
    HH_TRY(name, ReadText());
    HH_DO(Expect(":"));
    HH_TRY(text, ReadText(":{", "}"));
    HH_TRY(payload, m_.NewString(*text));
    HH_TRY(cls, LoadClass(*name));
    HH_TRY(object, Instantiate(m_, **cls));
    Lock(object.as_object());
    if ((*cls)->IsA("Serializable")) {
      HH_DO(!m_.CallMethod(object.as_object(), "unserialize", {payload}).failed());
      return object;
    }
    return Warn(m_, absl::StrCat("Class ", (*cls)->name->view(), " has no unserializer"), object);
  }

  Machine& m_;
  absl::string_view rest_;
  std::string error_;
  // Indexed by id, less one. Uninit until the value is read, and a failure for a collection's key.
  std::vector<Value> targets_;
  std::vector<Value> sleeping_objects_;
};

Value Unserialize(Machine& m, const NativeCall& call) {
  constexpr size_t kMaxShown = 1000;
  const String& text = call.args[0].as_string();
  if (!call.args[1].as_array().empty()) return m.Unsupported("unserialize with options");
  if (text.size() == 0) return Value::Bool(false);
  HH_DO(m.ChargeBytes(text.size()));
  Unserializer unserializer(m, text.view());
  Value value = unserializer.ReadAll();
  if (unserializer.error().empty()) return value;
  // HHVM formats C strings, so both parts end at their first NUL.
  HH_DO(m.Raise(Severity::kNotice, absl::StrCat("Unable to unserialize: [",
                                                absl::string_view(text.data()).substr(0, kMaxShown),
                                                "]. ", unserializer.error().c_str(), ".")));
  return Value::Bool(false);
}

constexpr Binding kUnserializeBindings[] = {{"unserialize", Unserialize},
                                            {"unserialize_pure", Unserialize}};

}  // namespace

absl::Span<const Binding> UnserializeBindings() { return kUnserializeBindings; }

}  // namespace hhfuzz::eval
