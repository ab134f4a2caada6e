#include "bytecode/edit/symbol_prefix.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/edit/names.h"
#include "bytecode/library/library.h"

namespace hhfuzz {
namespace {

// HHVM derives names by putting these before a declared one.
constexpr absl::string_view kDerivedNameMarkers[] = {"86cinit_", "Closure$", "MethCaller$"};

bool IsIdentifierCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '\\' || !absl::ascii_isascii(c);
}

size_t GetMarkerSize(absl::string_view name) {
  for (const absl::string_view marker : kDerivedNameMarkers) {
    if (absl::StartsWith(name, marker)) return marker.size();
  }
  return 0;
}

absl::string_view GetFirstWord(absl::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, IsIdentifierCharacter) - text.begin());
}

class SymbolPrefixer {
 public:
  SymbolPrefixer(absl::string_view prefix, const Program& program)
      : prefix_(prefix), pool_(*program.pool) {
    for (const Unit& unit : program.units) {
      AddSymbols(unit.functions);
      AddSymbols(unit.classes);
      AddSymbols(unit.constants);
      AddSymbols(unit.aliases);
      AddSymbols(unit.modules);
      for (const Class& cls : unit.classes) AddMembers(cls);
    }
  }

  StringId Rename(StringId id) {
    absl::string_view text = pool_.text(id);
    const size_t original_size = text.size();
    std::string renamed;
    while (!text.empty()) {
      const size_t marker_size = GetMarkerSize(text);
      const absl::string_view word = GetFirstWord(text.substr(marker_size));
      const bool is_declared = words_.contains(absl::AsciiStrToLower(word));
      const size_t size = std::max<size_t>(1, marker_size + word.size());
      absl::StrAppend(&renamed, text.substr(0, marker_size), is_declared ? prefix_ : "",
                      text.substr(marker_size, size - marker_size));
      text.remove_prefix(size);
    }
    return renamed.size() == original_size ? id : pool_.Intern(renamed);
  }

 private:
  void AddName(absl::string_view name) {
    const absl::string_view word = GetFirstWord(name.substr(GetMarkerSize(name)));
    if (!word.empty()) words_.insert(absl::AsciiStrToLower(word));
  }

  template <typename Declaration>
  void AddSymbols(const std::vector<Declaration>& declarations) {
    for (const Declaration& declaration : declarations) AddName(pool_.text(declaration.name));
  }

  void AddMember(StringId id) {
    const absl::string_view name = pool_.text(id);
    const bool is_reserved = absl::StartsWith(name, "__") || absl::StartsWith(name, "86") ||
                             Library::pool().Find(GetFirstWord(name)) != StringId::kNone;
    if (!is_reserved) AddName(name);
  }

  void AddMembers(const Class& cls) {
    for (const Func& method : cls.methods) AddMember(method.name);
    for (const Property& property : cls.properties) {
      if (property.attrs.has(Attr::kStatic)) AddMember(property.name);
    }
  }

  absl::string_view prefix_;
  Pool& pool_;
  absl::flat_hash_set<std::string> words_;  // In lower case.
};

}  // namespace

void AddSymbolPrefix(absl::string_view prefix, Program& program) {
  SymbolPrefixer prefixer(prefix, program);
  RemapNames(program, [&prefixer](StringId id) { return prefixer.Rename(id); });
}

}  // namespace hhfuzz
