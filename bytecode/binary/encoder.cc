#include <bit>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "bytecode/binary/layout.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {
namespace binary {
namespace {

Tag GetTag(const Value& value) {
  switch (value.kind()) {
    case Kind::kNull:
      return Tag::kNull;
    case Kind::kBool:
      return value.as_bool() ? Tag::kTrue : Tag::kFalse;
    case Kind::kInt:
      return Tag::kInt;
    case Kind::kDouble:
      return Tag::kDouble;
    case Kind::kString:
      return Tag::kString;
    case Kind::kLazyClass:
      return Tag::kLazyClass;
    case Kind::kEnumClassLabel:
      return Tag::kEnumClassLabel;
    case Kind::kVec:
      return value.as_array().has_legacy_mark() ? Tag::kMarkedVec : Tag::kVec;
    case Kind::kDict:
      return value.as_array().has_legacy_mark() ? Tag::kMarkedDict : Tag::kDict;
    case Kind::kKeyset:
      return Tag::kKeyset;
    default:
      return Tag::kUninit;
  }
}

// Only considers what precedes the units. Layout checks those.
bool FitsFirstVersion(const Program& program) {
  const RuntimeOptions defaults;
  return program.semantics->version == HhvmVersion::k4165 &&
         program.options.treat_case_types_as_mixed == defaults.treat_case_types_as_mixed &&
         program.options.allow_mock_class == defaults.allow_mock_class;
}

class Encoder {
 public:
  static constexpr bool kDecodes = false;

  explicit Encoder(const Pool& pool) : pool_(pool) {}

  // Returns nullopt if `version` is not the last, and cannot hold the program.
  std::optional<std::string> Encode(const Program& program, uint64_t version) && {
    if (version == kFirstVersion && !FitsFirstVersion(program)) return std::nullopt;
    constexpr size_t kUsualStrings = 100;
    strings_.reserve(kUsualStrings);
    out_ = std::string(kMagic);
    Put(version);
    if (version != kFirstVersion) Put(static_cast<uint64_t>(program.semantics->version));
    const std::vector<std::string> settings = program.GetOptionSettings();
    Put(settings.size());
    for (const std::string& setting : settings) PutBytes(setting);
    Layout<Encoder> layout(*this, version);
    layout.Units(program.units);
    if (version != kVersion && layout.needs_later_version()) return std::nullopt;
    return std::move(out_);
  }

  static bool failed() { return false; }
  static void Start(Part /*part*/) {}

  uint64_t Number(uint64_t number, uint64_t /*max*/) {
    Put(number);
    return number;
  }

  double Real(double real) {
    const auto bits =
        std::bit_cast<uint64_t>(std::isnan(real) ? std::numeric_limits<double>::quiet_NaN() : real);
    for (int shift = 0; shift < 64; shift += 8) out_.push_back(static_cast<char>(bits >> shift));
    return real;
  }

  StringId Text(StringId text) {
    if (text == StringId::kNone) {
      Put(kNoEntry);
    } else {
      PutString(pool_.text(text));
    }
    return text;
  }

  ArrayId PooledArray(ArrayId array, bool /*is_optional*/) {
    if (array == kNoArray) {
      Put(kNoEntry);
    } else if (PutEntry(arrays_, array)) {
      PutValue(Value::Of(pool_.array(array)));
    }
    return array;
  }

  Value Literal(const Value& value) {
    PutValue(value);
    return value;
  }

 private:
  void Put(uint64_t number) {
    for (; number >= 0x80; number >>= 7) out_.push_back(static_cast<char>(number | 0x80));
    out_.push_back(static_cast<char>(number));
  }

  void PutBytes(absl::string_view bytes) {
    Put(bytes.size());
    out_.append(bytes.data(), bytes.size());
  }

  // True if the entry is new, so that its contents must follow.
  template <typename Key>
  bool PutEntry(absl::flat_hash_map<Key, uint64_t>& numbers, Key key) {
    const auto [entry, is_new] = numbers.try_emplace(key, kFirstOldEntry + numbers.size());
    Put(is_new ? kNewEntry : entry->second);
    return is_new;
  }

  void PutString(absl::string_view text) {
    if (PutEntry(strings_, text)) PutBytes(text);
  }

  void PutValue(const Value& value) {
    const Tag tag = GetTag(value);
    Put(static_cast<uint64_t>(tag));
    if (tag == Tag::kInt) {
      Put(ZigZag(value.as_int()));
    } else if (tag == Tag::kDouble) {
      Real(value.as_double());
    } else if (value.is_array()) {
      const Array& array = value.as_array();
      Put(array.size());
      for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
        if (value.is_dict()) PutValue(array.key_at(at));
        PutValue(array.value_at(at));
      }
    } else if (tag >= Tag::kString) {
      PutString(value.as_string().view());
    }
  }

  const Pool& pool_;
  std::string out_;
  absl::flat_hash_map<absl::string_view, uint64_t> strings_;
  absl::flat_hash_map<ArrayId, uint64_t> arrays_;
};

}  // namespace
}  // namespace binary

std::string EncodeProgram(const Program& program) {
  for (uint64_t version = binary::kFirstVersion;; ++version) {
    std::optional<std::string> bytes = binary::Encoder(*program.pool).Encode(program, version);
    if (bytes) return *std::move(bytes);
  }
}

}  // namespace hhfuzz
