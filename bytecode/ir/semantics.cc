#include "bytecode/ir/semantics.h"

#include <algorithm>

namespace hhfuzz {
namespace {

constexpr Semantics MakeSemantics(HhvmVersion version) {
  Semantics semantics{.version = version, .instruction_set = std::max(version, HhvmVersion::k2024)};
#define HH_SEMANTICS(field, since) semantics.field = version >= HhvmVersion::since;
#include "bytecode/ir/semantics.def"
#undef HH_SEMANTICS
  return semantics;
}

// Both are indexed by HhvmVersion.
constexpr const Semantics* kAllSemantics[] = {&kSemantics4165, &kSemantics2024, &kSemantics2026};
constexpr absl::string_view kVersionNames[] = {"4.165", "2024", "2026"};

}  // namespace

constinit const Semantics kSemantics4165 = MakeSemantics(HhvmVersion::k4165);
constinit const Semantics kSemantics2024 = MakeSemantics(HhvmVersion::k2024);
constinit const Semantics kSemantics2026 = MakeSemantics(HhvmVersion::k2026);

const Semantics& GetSemantics(HhvmVersion version) {
  return *kAllSemantics[static_cast<size_t>(version)];
}

const Semantics* FindSemantics(absl::string_view name) {
  for (const Semantics* semantics : kAllSemantics) {
    if (GetVersionName(semantics->version) == name) return semantics;
  }
  return nullptr;
}

absl::string_view GetVersionName(HhvmVersion version) {
  return kVersionNames[static_cast<size_t>(version)];
}

RuntimeOptions GetDefaultOptions(const Semantics& semantics) {
  RuntimeOptions options;
  if (semantics.version >= HhvmVersion::k2024) {
    options.check_prop_type_hints = 3;
    options.enforce_generics_ub = 2;
  }
  if (semantics.version >= HhvmVersion::k2026) {
    options.forbid_dynamic_calls_to_func = 3;
    options.log_known_methods_as_dynamic_calls = false;
  }
  return options;
}

}  // namespace hhfuzz
