#pragma once

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// The user attribute that stands for Hack's `optional`: a parameter of an abstract method that has
// no default value, but counts as having one when signatures are compared. No Hack source can spell
// this name.
inline constexpr absl::string_view kOptionalParamAttribute = "86optional";

inline bool IsRequiredParam(const Pool& pool, const Param& param) {
  return param.default_entry == kNoInstr &&
         FindUserAttribute(pool, param.user_attributes, kOptionalParamAttribute) == nullptr;
}

}  // namespace hhfuzz
