#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace hhfuzz {

// The bytes of the shared library that preload/thread_restart.cc is compiled to.
absl::string_view GetPreloadLibrary();

}  // namespace hhfuzz
