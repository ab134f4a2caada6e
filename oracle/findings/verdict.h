#pragma once

#include <cstdint>
#include <utility>

#include "absl/strings/string_view.h"

namespace hhfuzz {

enum class Verdict : uint8_t { kAgree, kFinding, kInconclusive };

constexpr absl::string_view NameOf(Verdict verdict) {
  constexpr absl::string_view kNames[] = {"agree", "finding", "inconclusive"};
  return kNames[std::to_underlying(verdict)];
}

}  // namespace hhfuzz
