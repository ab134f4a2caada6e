#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace hhfuzz {

// The HHVM settings that change what a program does, with the defaults of 4.165's test suite.
// For a level, 0 is off, 1 warns, and more is an error.
struct RuntimeOptions {
  int32_t check_prop_type_hints = 1;
  int32_t enforce_generics_ub = 1;
  int32_t enforce_modules = 0;
  int32_t forbid_dynamic_calls_to_func = 0;
  int32_t forbid_dynamic_calls_to_cls_meth = 0;
  int32_t forbid_dynamic_calls_to_inst_meth = 0;
  int32_t forbid_dynamic_constructs = 0;
  int32_t warn_on_too_many_arguments = 0;
  bool forbid_dynamic_calls_with_attr = true;
  bool log_known_methods_as_dynamic_calls = true;
  bool class_string_hint_notices = false;
  bool raise_class_conversion_warning = false;
  bool raise_str_to_cls_conversion_warning = false;
  bool emit_cls_meth_pointers = true;
  bool treat_case_types_as_mixed = false;
  bool allow_mock_class = true;
  // Eval.CoeffectEnforcementLevels.NAME, sorted by name.
  std::vector<std::pair<std::string, int32_t>> coeffect_enforcement_levels;

  bool operator==(const RuntimeOptions&) const = default;

  // Takes "Eval.Name=value". An unknown name or a bad value is an error that names it.
  absl::Status Set(absl::string_view setting);
  // The options that differ from `defaults`, in a fixed order, in the syntax of Set().
  std::vector<std::string> GetSettings(const RuntimeOptions& defaults) const;
};

}  // namespace hhfuzz
