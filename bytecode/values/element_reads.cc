// The read operations of elements.h.

#include <array>
#include <string>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/pool.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/keys.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/object_casts.h"

namespace hhfuzz {
namespace {

enum class IfMissing : uint8_t { kUninit, kThrow };

// These take a normalized key, and a base that the caller holds.

Value ReadArray(Host& host, const Value& array, const Value& key, IfMissing if_missing) {
  if (!IsArrayKey(key)) return ThrowInvalidArrayKey(host, array.kind(), key);
  if (const Value* element = array.as_array().Find(key)) return *element;
  if (if_missing == IfMissing::kThrow) return ThrowMissingArrayKey(host, array, key);
  return {};
}

Value ReadCollection(Host& host, const Value& base, const Value& key, IfMissing if_missing) {
  HH_TRY(type, CollectionTypeOf(host, base.as_object()));
  HH_DO(!CheckedCollectionKey(host, *type, key).failed());
  if (const Value* element = ContainerElements(base)->as_array().Find(key)) return *element;
  if (if_missing == IfMissing::kThrow) return ThrowMissingCollectionKey(host, *type, key);
  return {};
}

Value ReadString(Host& host, const Value& base, const Value& key, MOpMode mode) {
  HH_TRY(string, ClassToString(host, base, "index"));
  if (!IsArrayKey(key)) {
    return host.Throw("InvalidArgumentException",
                      absl::StrCat("Invalid string key: expected a key of type int or string, ",
                                   DescribeType(key), " given"));
  }
  const int64_t offset = key.is_int() ? key.as_int() : StringToInt(key.as_string().view());
  const absl::string_view text = string.as_string().view();
  if (static_cast<uint64_t>(offset) < text.size())
    return GetStaticCharacter(text.substr(offset, 1));
  if (mode == MOpMode::kWarn) {
    HH_DO(host.Raise(Severity::kNotice, absl::StrCat("Uninitialized string offset: ", offset)));
  }
  return GetStaticCharacter("");
}

// The byte that isset() and idx() see, or Uninit. They take other keys than a plain read does.
Value ProbeString(Host& host, const Value& base, const Value& key) {
  HH_TRY(string, ClassToString(host, base, "isset"));
  HH_TRY(offset, ToInt(host, key));
  if (key.is_array()) return {};
  if (key.is_string()) {
    const absl::string_view digits = key.as_string().view();
    const size_t start = digits.find_first_not_of(" \t\r\n");
    if (start == digits.npos || !ParseCanonicalInt(digits.substr(start))) return {};
  }
  const absl::string_view text = string.as_string().view();
  if (static_cast<uint64_t>(*offset) >= text.size()) return {};
  return GetStaticCharacter(text.substr(*offset, 1));
}

// What isset() and idx() find, or Uninit.
Value Probe(Host& host, const Value& base, const Value& key) {
  if (base.is_array()) return ReadArray(host, base, key, IfMissing::kUninit);
  if (base.is_object()) return ReadCollection(host, base, key, IfMissing::kUninit);
  if (IsStringish(base)) return ProbeString(host, base, key);
  return {};
}

Value Read(Host& host, const Value& base, const Value& key, MOpMode mode) {
  const IfMissing if_missing = mode == MOpMode::kNone ? IfMissing::kUninit : IfMissing::kThrow;
  if (base.is_array()) return ReadArray(host, base, key, if_missing);
  if (mode == MOpMode::kInOut) {
    return host.Throw("InvalidArgumentException",
                      "Parameters marked inout must be contained in locals, vecs, dicts, "
                      "keysets, and arrays");
  }
  if (base.is_object()) return ReadCollection(host, base, key, if_missing);
  if (IsStringish(base)) return ReadString(host, base, key, mode);
  const bool is_null_or_false = base.is_null_or_uninit() || (base.is_bool() && !base.as_bool());
  HH_DO(is_null_or_false || WarnScalarBase(host));
  return {};
}

}  // namespace

Value GetStaticCharacter(absl::string_view text) {
  struct Characters {
    Characters() {
      for (size_t byte = 0; byte < strings.size(); ++byte)
        strings[byte] = &pool.string(pool.Intern(std::string(1, static_cast<char>(byte))));
    }
    Pool pool;
    std::array<const String*, 256> strings{};
  };
  static const Characters kCharacters;
  return Value::Of(text.empty() ? kCharacters.pool.string(StringId::kEmpty)
                                : *kCharacters.strings[static_cast<uint8_t>(text[0])]);
}

Value GetElement(Host& host, const Value& base, const Value& key, MOpMode mode) {
  if (base.is_array() && key.is_int()) {
    if (const Value* element = base.as_array().Find(key.as_int())) return *element;
  }
  const Value held = base;
  HH_TRY(normal, NormalizeKey(host, key));
  Value element = Read(host, held, normal, mode);
  if (element.is_uninit()) return Value::Null();
  return element;
}

Result<bool> IssetElement(Host& host, const Value& base, const Value& key) {
  const Value held = base;
  HH_TRY(normal, NormalizeKey(host, key));
  HH_TRY(element, Probe(host, held, normal));
  return !element.is_null_or_uninit();
}

Value Idx(Host& host, const Value& base, const Value& key, const Value& fallback) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (normal.is_null_or_uninit() || (!base.is_string() && ContainerElements(base) == nullptr)) {
    return fallback;
  }
  Value element = Probe(host, base, normal);
  if (element.is_uninit()) return fallback;
  return element;
}

Value ArrayIdx(Host& host, const Value& base, const Value& key, const Value& fallback) {
  if (base.is_array()) return Idx(host, base, key, fallback);
  HH_TRY(normal, NormalizeKey(host, key));
  // The conversion throws.
  if (base.kind() == Kind::kClsMeth) return ToArray(host, base, Kind::kVec);
  if (normal.is_null_or_uninit()) return fallback;
  return host.Fatal("hphp_array_idx: search must be an array");
}

Result<bool> AKExists(Host& host, const Value& key, const Value& base) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (!base.is_array() && !base.is_object()) {
    HH_DO(host.Raise(Severity::kWarning,
                     "Invalid operand type was used: array_key_exists expects an array or an "
                     "object; false returned."));
    return false;
  }
  if (base.is_object() && base.as_object().cls().is_closure) return false;
  HH_TRY(container,
         ContainerElements(base) != nullptr ? base : CastPropertiesToDict(host, base.as_object()));
  HH_TRY(element, Probe(host, container, normal));
  return !element.is_uninit();
}

}  // namespace hhfuzz
