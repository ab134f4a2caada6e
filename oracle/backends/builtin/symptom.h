#pragma once

#include "absl/strings/string_view.h"
#include "bytecode/values/value.h"
#include "optimizer/types/contains.h"

namespace hhfuzz {

// The kind of value or event that contradicted a claim. It does not depend on the program.
struct Symptom {
  absl::string_view name;
  absl::string_view remark;  // Points out a difference that is easy to overlook. May be empty.

  static Symptom Classify(const Value& value, opt::TypeMismatch mismatch);
};

}  // namespace hhfuzz
