#pragma once

// The signatures of the library's rows:
//
//   signature  = [versions] modifier* [classes "::"] name "(" parameters ")" [coeffects] [result]
//   versions   = [version] ".." [version]
//   version    = "4.165" | "2024" | "2026"
//   result     = ":" ["readonly"] hint
//   modifier   = "static" | "private" | "protected" | "final" | "abstract" | "readonly" | "hack"
//   classes    = name | [namespace] "{" name ("," name)* "}"
//   parameter  = ["inout"] ["readonly"] [hint] ["..."] "$" name ["=" literal]
//   coeffects  = "[" (name | "ctx $" name) ("," ...)* "]"
//   hint       = ["?"] name ["<" ... ">"]
//   literal    = null | true | false | number | 'text' | "text" | vec[] | dict[] | keyset[]
//
// Braces give one method to several classes: "HH\\{Map,ImmMap}::count()[]: int". A method is
// public unless it says otherwise. An abstract one is only declared, and is no native. "hack" sets
// NativeFunc::is_hack. Hack's own types (int, vec, this...) are written without their namespace,
// and classes with it. "2024.." restricts a row to 2024 and later, and "..2024" to 2024 and
// earlier. Text in double quotes takes C's escapes.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/func.h"
#include "bytecode/ir/hhvm_version.h"
#include "bytecode/ir/pool.h"

namespace hhfuzz {

inline constexpr VersionRange kAllVersions = {HhvmVersion::k4165, HhvmVersion::k2026};

// Parses `versions` of the grammar above. Empty if `text` is anything else.
std::optional<VersionRange> ParseVersionRange(absl::string_view text);

struct NativeSignature {
  VersionRange versions = kAllVersions;
  std::vector<std::string> classes;  // Empty for a function.
  Func func;                         // Without code.
  std::vector<Value> defaults;       // Static values.
  bool is_hack = false;
};

absl::StatusOr<NativeSignature> ParseSignature(absl::string_view text, Pool& pool);

}  // namespace hhfuzz
