#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define HH_RETURN_IF_ERROR(expression) \
  if (absl::Status hh_status = (expression); !hh_status.ok()) return hh_status

// Declares `name` as a reference to the value of a StatusOr, or returns its error.
#define HH_VALUE_OR_RETURN(name, expression)      \
  auto name##_or = (expression);                  \
  if (!name##_or.ok()) return name##_or.status(); \
  auto& name = *name##_or  // NOLINT(bugprone-macro-parentheses)
