#pragma once

#include <string>
#include <vector>

#include "bytecode/ir/hhvm_version.h"
#include "bytecode/ir/runtime_options.h"

namespace hhfuzz {

// The settings that give `options` both to HHVM of version `target` and to a reader that starts
// from the defaults of `semantics_version`: each option that differs from either default, under the
// name that `target` has. An option that `target` lacks is listed, under its old name, only if the
// reader needs it. RuntimeOptions::Set() accepts every setting.
std::vector<std::string> GetHhvmSettings(const RuntimeOptions& options,
                                         HhvmVersion semantics_version, HhvmVersion target);

}  // namespace hhfuzz
