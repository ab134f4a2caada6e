#include "bytecode/binary/decoder.h"

#include <bit>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/binary/layout.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {
namespace binary {
namespace {

// Keeps the first error, and then skips to the end of the input, where every read returns zero.
class Decoder {
 public:
  static constexpr bool kDecodes = true;

  Decoder(absl::string_view bytes, Pool& pool, std::vector<UnitSource>& sources)
      : bytes_(bytes), pool_(pool), sources_(sources) {}

  std::optional<ReadError> Decode(Program& program) && {
    GetBytes(kMagic.size());
    const uint64_t version = Get();
    if (version < kFirstVersion || version > kVersion) {
      Fail(absl::StrCat("the binary program has version ", version,
                        ", and this hhfuzz reads versions ", kFirstVersion, " to ", kVersion));
    }
    DecodeSemantics(version, program);
    for (uint64_t count = Get(); count != 0 && !failed(); --count) {
      const absl::Status status = program.options.Set(GetBytes(Get()));
      if (!status.ok()) Fail(status.message());
    }
    Layout<Decoder>(*this, version).Units(program.units);
    start_ = next_;
    if (next_ != bytes_.size()) Fail("bytes follow the end of the binary program");
    return std::move(error_);
  }

  bool failed() const { return error_.has_value(); }

  // A unit's functions come before its classes.
  void Start(Part part) {
    const auto offset = static_cast<uint32_t>(next_);
    if (part == Part::kUnit) return sources_.push_back({.offset = offset});
    UnitSource& unit = sources_.back();
    if (part == Part::kClass) return unit.classes.push_back({.offset = offset});
    auto& funcs = unit.classes.empty() ? unit.functions : unit.classes.back().methods;
    if (part == Part::kFunc) return funcs.push_back({.offset = offset});
    funcs.back().instrs.push_back(offset);
  }

  uint64_t Number(uint64_t /*unused*/, uint64_t max) { return Get(max); }

  double Real(double /*unused*/) {
    uint64_t bits = 0;
    for (const char byte : GetBytes(sizeof(bits))) {
      bits = bits >> 8 | uint64_t{static_cast<uint8_t>(byte)} << 56;
    }
    return std::bit_cast<double>(bits);
  }

  StringId Text(StringId /*unused*/) {
    const uint64_t entry = Get(kNewEntry + strings_.size());
    if (entry == kNoEntry) return StringId::kNone;
    if (entry == kNewEntry) return strings_.emplace_back(pool_.Intern(GetBytes(Get())));
    return strings_[entry - kFirstOldEntry];
  }

  ArrayId PooledArray(ArrayId /*unused*/, bool is_optional) {
    const uint64_t entry = Get(kNewEntry + arrays_.size());
    if (entry == kNoEntry && is_optional) return kNoArray;
    if (entry >= kFirstOldEntry) return arrays_[entry - kFirstOldEntry];
    const Value array = entry == kNewEntry ? Literal({}) : Value();
    if (array.is_array()) return arrays_.emplace_back(pool_.InternArray(array));
    FailAsCorrupt("an array was expected");
    return {};
  }

  Value Literal(const Value& /*unused*/) {
    elements_ = 0;
    const Value value = GetValue(0);
    return failed() ? Value() : pool_.MakeStatic(value);
  }

 private:
  // The first file of a program selects its semantics, and the others must have the same.
  void DecodeSemantics(uint64_t format_version, Program& program) {
    const HhvmVersion version =
        format_version == kFirstVersion
            ? HhvmVersion::k4165
            : static_cast<HhvmVersion>(Get(static_cast<uint64_t>(HhvmVersion::k2026)));
    if (version == program.semantics->version) return;
    if (program.units.empty()) return program.SetSemantics(GetSemantics(version));
    Fail(absl::StrCat("the binary program has the semantics of ", GetVersionName(version),
                      ", and the files before it have those of ",
                      GetVersionName(program.semantics->version)));
  }

  void Fail(absl::string_view cause) {
    if (!error_) error_ = ReadError{static_cast<uint32_t>(start_), std::string(cause)};
    next_ = bytes_.size();
  }
  void FailAsCorrupt(absl::string_view reason) {
    if (!error_) Fail(absl::StrCat("the binary program is damaged: ", reason));
  }
  void FailAsTruncated() {
    start_ = bytes_.size();
    Fail("the binary program is truncated");
  }

  uint64_t Get(uint64_t max = kAny64) {
    start_ = next_;
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      if (next_ == bytes_.size()) {
        FailAsTruncated();
        return 0;
      }
      const auto byte = static_cast<uint8_t>(bytes_[next_++]);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80 && number <= max) return number;
      if (byte < 0x80) break;
    }
    FailAsCorrupt("a number is out of range");
    return 0;
  }

  absl::string_view GetBytes(uint64_t size) {
    if (size > bytes_.size() - next_) {
      FailAsTruncated();
      return {};
    }
    next_ += size;
    return bytes_.substr(next_ - size, size);
  }

  Value GetValue(int depth) {
    const auto tag = static_cast<Tag>(Get(static_cast<uint64_t>(Tag::kKeyset)));
    switch (tag) {
      case Tag::kUninit:
        return {};
      case Tag::kNull:
        return Value::Null();
      case Tag::kFalse:
      case Tag::kTrue:
        return Value::Bool(tag == Tag::kTrue);
      case Tag::kInt:
        return Value::Int(UnZigZag(Get()));
      case Tag::kDouble:
        return Value::Double(Real(0));
      case Tag::kString:
        return Value::Of(GetString());
      case Tag::kLazyClass:
        return Value::LazyClass(GetString());
      case Tag::kEnumClassLabel:
        return Value::EnumClassLabel(GetString());
      case Tag::kVec:
      case Tag::kMarkedVec:
        return GetArray(Kind::kVec, tag == Tag::kMarkedVec, depth);
      case Tag::kDict:
      case Tag::kMarkedDict:
        return GetArray(Kind::kDict, tag == Tag::kMarkedDict, depth);
      case Tag::kKeyset:
        return GetArray(Kind::kKeyset, false, depth);
    }
    return {};
  }

  const String& GetString() { return pool_.string(std::max(Text({}), StringId::kEmpty)); }

  Value GetArray(Kind kind, bool marked, int depth) {
    const uint64_t size = Get(kMaxLiteralElements - elements_);
    elements_ += size;
    if (depth == kMaxLiteralDepth) FailAsCorrupt("arrays nest too deeply");
    Value array = Array::New(scratch_, kind);
    for (uint64_t i = 0; i < size && !failed(); ++i) {
      Value first = GetValue(depth + 1);
      Value element = kind == Kind::kDict ? GetValue(depth + 1) : first;
      if (element.is_uninit() || (kind != Kind::kVec && !first.is_int() && !first.is_string())) {
        FailAsCorrupt("an array has a bad key or element");
      } else if (kind == Kind::kDict) {
        Array::Set(scratch_, array, first, std::move(element));
      } else {
        Array::Append(scratch_, array, std::move(element));
      }
    }
    if (marked) Array::SetLegacyMark(scratch_, array, true);
    return array;
  }

  absl::string_view bytes_;
  size_t next_ = 0;
  size_t start_ = 0;  // The offset of the last number read.
  Pool& pool_;
  std::vector<UnitSource>& sources_;
  Heap scratch_;
  uint64_t elements_ = 0;  // The element count of the current literal.
  std::vector<StringId> strings_;
  std::vector<ArrayId> arrays_;
  std::optional<ReadError> error_;
};

}  // namespace

std::optional<ReadError> DecodeUnits(absl::string_view bytes, Program& program,
                                     std::vector<UnitSource>& sources) {
  return Decoder(bytes, *program.pool, sources).Decode(program);
}

}  // namespace binary

// Also true for a file that is truncated within the magic number, so that it is reported as
// truncated.
bool IsBinaryProgram(absl::string_view bytes) {
  return !bytes.empty() && absl::StartsWith(binary::kMagic, bytes.substr(0, binary::kMagic.size()));
}

}  // namespace hhfuzz
