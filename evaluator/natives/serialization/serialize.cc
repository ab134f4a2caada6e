// serialize().

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/numbers.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/natives/serialization/serializable.h"
#include "evaluator/runtime/properties.h"

namespace hhfuzz::eval {
namespace {

class Serializer {
 public:
  explicit Serializer(Machine& m) : m_(m) {}

  const std::string& text() const { return out_; }

  bool Write(const Value& value) {
    constexpr int kRoundTripDigits = 17;
    HH_DO(m_.Charge(1) && m_.Reserve(out_.size()));
    if (value.is_null_or_uninit()) {
      out_ += "N;";
    } else if (value.is_bool() || value.is_int()) {
      absl::StrAppend(&out_, value.is_bool() ? "b:" : "i:", value.as_int(), ";");
    } else if (value.is_double()) {
      out_ += "d:";
      AppendDouble(out_, value.as_double(), kRoundTripDigits);
      out_ += ';';
    } else if (IsStringish(value) || value.kind() == Kind::kEnumClassLabel) {
      if (IsStringish(value)) {
        HH_DO(!ClassToString(m_, value, value_count_ == 1 ? "serialize()" : "serialization")
                   .failed());
      }
      HH_DO(WriteText(IsStringish(value) ? "s" : "e", StringOf(value).view()));
      out_ += ';';
    } else if (value.is_array() || value.is_object()) {
      const Host::Nesting nesting(m_);
      HH_DO(nesting.Check());
      return value.is_array() ? WriteArray(value) : WriteObject(value);
    } else {
      return RefusePointer(m_, value);
    }
    return true;
  }

 private:
  bool WriteText(absl::string_view tag, absl::string_view text) {
    HH_DO(m_.ChargeBytes(text.size()) && m_.ReserveString(out_.size() + text.size()));
    absl::StrAppend(&out_, tag, ":", text.size(), ":\"", text, "\"");
    return true;
  }

  // A back reference counts every value, and the keys of a Map, but not a keyset's elements.
  bool WriteEntries(const Value& entries, bool has_keys, int ids_per_entry) {
    absl::StrAppend(&out_, ":", entries.as_array().size(), ":{");
    HH_DO(ForEachElement(m_, entries, [&](const Value& key, const Value& value) -> Result<bool> {
      value_count_ += ids_per_entry;
      HH_DO((!has_keys || Write(key)) && Write(value));
      return true;
    }));
    out_ += '}';
    return true;
  }

  bool WriteArray(const Value& array) {
    // HHVM cuts an array that recurs inside itself, which depends on whether it is shared.
    HH_DO(m_.ChargeBytes(open_arrays_.size() * sizeof(Value)));
    const auto is_same = [&](const Value* open) { return Identical(*open, array); };
    if (std::any_of(open_arrays_.begin(), open_arrays_.begin() + arrays_outside_object_, is_same)) {
      return m_.Unsupported("serialize of an array that contains itself");
    }
    const bool is_legacy = array.as_array().has_legacy_mark();
    out_ += is_legacy ? 'a' : array.is_vec() ? 'v' : array.is_dict() ? 'D' : 'k';
    open_arrays_.push_back(&array);
    HH_DO(WriteEntries(array, is_legacy || array.is_dict(), array.is_keyset() ? 0 : 1));
    open_arrays_.pop_back();
    return true;
  }

  bool WriteObject(const Value& value) {
    const auto [entry, is_new] = object_ids_.try_emplace(&value.as_object(), value_count_);
    if (!is_new) {
      absl::StrAppend(&out_, "r:", entry->second, ";");
      return true;
    }
    written_objects_.push_back(value);
    const int64_t outer_count = std::exchange(arrays_outside_object_, std::ssize(open_arrays_));
    HH_DO(WriteNewObject(value));
    arrays_outside_object_ = outer_count;
    return true;
  }

  bool WriteNewObject(const Value& value) {
    Object& object = value.as_object();
    const LinkedClass& cls = GetLinkedClass(object);
    if (cls.collection) {
      const bool is_map = IsMapType(*cls.collection);
      return WriteText(is_map ? "K" : "V", cls.name->view()) &&
             WriteEntries(Value(ElementsOf(object)), is_map, is_map ? 2 : 1);
    }
    if (cls.IsA("Serializable")) return WriteCustom(object);
    HH_DO(CheckPlainClass(m_, cls));
    HH_TRY(properties, cls.FindMethod("__sleep") != nullptr ? SelectProperties(object)
                                                            : GetSerializedProperties(m_, object));
    if (properties.is_null()) return Write(properties);
    return WriteText("O", cls.name->view()) && WriteEntries(properties, /*has_keys=*/true, 1);
  }

  bool WriteCustom(Object& object) {
    const absl::string_view name = object.cls().name->view();
    HH_TRY(payload, m_.CallMethod(object, "serialize", {}));
    if (payload.is_null()) return Write(payload);
    if (!payload.is_string()) {
      return m_.Fatal(absl::StrCat(name, "::serialize() must return a string or NULL"));
    }
    const absl::string_view text = payload.as_string().view();
    HH_DO(WriteText("C", name) && m_.ChargeBytes(text.size()));
    absl::StrAppend(&out_, ":", text.size(), ":{", text, "}");
    return true;
  }

  // The properties that __sleep() names. Null if it returns no array.
  Value SelectProperties(Object& object) {
    HH_TRY(names, m_.CallMethod(object, "__sleep", {}));
    if (!names.is_array()) {
      HH_DO(m_.Raise(Severity::kNotice,
                     "serialize(): __sleep should return an array only containing the names of "
                     "instance-variables to serialize"));
      return Value::Null();
    }
    Value selected = Array::New(m_.heap(), Kind::kDict);
    HH_DO(ForEachElement(m_, names, [&](const Value& /*key*/, const Value& item) -> Result<bool> {
      HH_TRY(name, ToString(m_, item));
      HH_DO(SelectProperty(object, name, selected));
      return true;
    }));
    return selected;
  }

  bool SelectProperty(const Object& object, const Value& name, Value& selected) {
    const LinkedClass& cls = GetLinkedClass(object);
    const absl::string_view text = name.as_string().view();
    if (name.as_string().data()[0] == '\0') return m_.Unsupported("__sleep with a mangled name");
    const auto [property, slot, is_accessible] = FindDeclaredProperty(cls, &cls, name.as_string());
    if (property != nullptr && is_accessible) {
      if (const Value& value = object.slots()[slot]; !value.is_uninit()) {
        const absl::string_view nul("\0", 1);
        const absl::string_view scope = property->is(Attr::kPrivate) ? cls.name->view() : "*";
        HH_TRY(key, property->is(Attr::kPublic)
                        ? name
                        : m_.NewString(absl::StrCat(nul, scope, nul, text)));
        Array::Set(m_.heap(), selected, key, value);
        return true;
      }
      if (property->is(Attr::kLateInit)) return ReadBeforeInitialization(m_, *property);
    }
    const Value dynamic = object.dynamic_properties();
    const Value* value = dynamic.is_dict() ? dynamic.as_array().Find(name) : nullptr;
    if (value == nullptr) {
      HH_DO(m_.Raise(
          Severity::kNotice,
          absl::StrCat("serialize(): \"", text,
                       "\" returned as member variable from __sleep() but does not exist")));
    }
    Array::Set(m_.heap(), selected, name, value != nullptr ? *value : Value::Null());
    return true;
  }

  Machine& m_;
  std::string out_;
  int64_t value_count_ = 1;
  absl::flat_hash_map<const Object*, int64_t> object_ids_;
  std::vector<Value> written_objects_;  // Keeps the keys of `object_ids_` allocated.
  std::vector<const Value*> open_arrays_;
  int64_t arrays_outside_object_ = 0;  // How many of those enclose the innermost open object.
};

Value Serialize(Machine& m, const NativeCall& call) {
  if (call.args.size() > 1 && !call.args[1].as_array().empty()) {
    return m.Unsupported("serialize with options");
  }
  Serializer serializer(m);
  HH_DO(serializer.Write(call.args[0]));
  return m.NewString(serializer.text());
}

constexpr Binding kSerializeBindings[] = {{"serialize", Serialize}, {"serialize_pure", Serialize}};

}  // namespace

absl::Span<const Binding> SerializeBindings() { return kSerializeBindings; }

}  // namespace hhfuzz::eval
