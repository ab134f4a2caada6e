#include "bytecode/library/hhvm_names.h"

#include <bit>
#include <cstdint>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "bytecode/library/library.h"
#include "bytecode/library/per_version.h"
#include "bytecode/library/signature.h"

namespace hhfuzz {
namespace {

// The lines of hhvm_names.txt: a kind, then names of that kind, separated by single spaces.
// "versions RANGE" applies to the lines after it.
constexpr absl::string_view kHhvmNameLines[] = {
#include "hhvm_names.inc"
};

using KindMask = uint8_t;
constexpr KindMask kFunctionBit = 1 << 0;
constexpr KindMask kClassBit = 1 << 1;
constexpr KindMask kAliasBit = 1 << 2;
constexpr KindMask kConstantBit = 1 << 3;
constexpr KindMask kMethodBit = 1 << 4;

KindMask ParseKind(absl::string_view kind) {
  if (kind == "function") return kFunctionBit;
  if (kind == "class") return kClassBit;
  if (kind == "alias") return kAliasBit;
  return kind == "constant" ? kConstantBit : kMethodBit;
}

// An open-addressed hash table. Every run looks up each of the program's declarations, so a lookup
// uses the hash that a String caches, and neither a lookup nor an insertion copies the name.
class BuiltinNameTable {
 public:
  static const BuiltinNameTable& Get(const Semantics& semantics) {
    return GetOrCreateForVersion<BuiltinNameTable>(
        semantics, [](const Semantics& of_version) { return new BuiltinNameTable(of_version); });
  }

  bool Contains(KindMask kinds, absl::string_view name, uint32_t hash) const {
    for (size_t slot = hash & slot_mask_; slots_[slot] != 0; slot = (slot + 1) & slot_mask_) {
      const Entry& entry = entries_[slots_[slot] - 1];
      if (entry.hash != hash || (entry.kind & kinds) == 0) continue;
      const absl::string_view text(entry.text, entry.size);
      const bool is_case_sensitive = (entry.kind & case_sensitive_kinds_) != 0;
      if (is_case_sensitive ? text == name : absl::EqualsIgnoreCase(text, name)) return true;
    }
    return false;
  }

 private:
  struct Entry {
    const char* text;
    uint32_t hash;
    uint16_t size;
    KindMask kind;
  };

  explicit BuiltinNameTable(const Semantics& semantics) {
    if (semantics.function_names_are_case_sensitive) case_sensitive_kinds_ |= kFunctionBit;
    constexpr size_t kReservedNamesPerLine = 8;
    entries_.reserve(std::size(kHhvmNameLines) * kReservedNamesPerLine);
    bool is_in_version = true;
    for (absl::string_view line : kHhvmNameLines) {
      if (absl::ConsumePrefix(&line, "versions ")) {
        is_in_version = ParseVersionRange(line).value_or(kAllVersions).contains(semantics.version);
      } else if (is_in_version) {
        AddLine(line);
      }
    }
    const Unit& library = Library::Get(semantics).unit();
    AddDeclarations(kFunctionBit, library.functions);
    AddDeclarations(kClassBit, library.classes);
    AddDeclarations(kAliasBit, library.aliases);
    AddDeclarations(kConstantBit, library.constants);

    slots_.resize(std::bit_ceil(2 * entries_.size()));
    slot_mask_ = slots_.size() - 1;
    for (uint32_t index = 0; index < entries_.size(); ++index) {
      size_t slot = entries_[index].hash & slot_mask_;
      while (slots_[slot] != 0) slot = (slot + 1) & slot_mask_;
      slots_[slot] = index + 1;
    }
  }

  void AddName(KindMask kind, absl::string_view name) {
    entries_.push_back({name.data(), HashText(name), static_cast<uint16_t>(name.size()), kind});
  }

  void AddLine(absl::string_view line) {
    size_t separator = line.find(' ');
    const KindMask kind = ParseKind(line.substr(0, separator));
    while (separator != absl::string_view::npos) {
      line.remove_prefix(separator + 1);
      separator = line.find(' ');
      AddName(kind, line.substr(0, separator));
    }
  }

  void AddDeclarations(KindMask kind, const auto& declarations) {
    const Pool& pool = Library::pool();
    for (const auto& declaration : declarations) {
      const absl::string_view name = pool.text(declaration.name);
      if (!absl::StartsWith(name, "HH\\Lib\\Legacy_FIXME\\")) AddName(kind, name);
    }
  }

  std::vector<Entry> entries_;
  std::vector<uint32_t> slots_;  // An index into `entries_` plus one, or 0 for an empty slot.
  size_t slot_mask_ = 0;
  KindMask case_sensitive_kinds_ = kConstantBit | kMethodBit;
};

bool IsBuiltin(const Semantics& semantics, KindMask kinds, const String& name) {
  return BuiltinNameTable::Get(semantics).Contains(kinds, name.view(), name.hash());
}

}  // namespace

bool IsBuiltinFunction(const Semantics& semantics, const String& name) {
  return IsBuiltin(semantics, kFunctionBit, name);
}
bool IsBuiltinConstant(const Semantics& semantics, const String& name) {
  return IsBuiltin(semantics, kConstantBit, name);
}
bool IsBuiltinClass(const Semantics& semantics, const String& name) {
  return IsBuiltin(semantics, kClassBit, name);
}
bool IsBuiltinType(const Semantics& semantics, const String& name) {
  return IsBuiltin(semantics, kClassBit | kAliasBit, name);
}

bool HhvmDefines(const Semantics& semantics, absl::string_view kind, absl::string_view name) {
  // hhvm_names.txt omits the Hack Standard Library, so that a program can supply it.
  return absl::StartsWithIgnoreCase(name, "HH\\Lib\\") ||
         BuiltinNameTable::Get(semantics).Contains(ParseKind(kind), name, HashText(name));
}

}  // namespace hhfuzz
