#pragma once

#include "evaluator/link/definitions.h"

namespace hhfuzz::eval {

// Defines the main unit, and makes a later lookup of an undefined name define the unit that
// declares it. A unit that the program may include by its path is left to that include.
void DefineMainUnitAndAutoload(Definitions& definitions);

// Disables autoloading during its lifetime, unless `is_enabled`.
class AutoloadScope {
 public:
  AutoloadScope(Definitions& definitions, bool is_enabled) : definitions_(definitions) {
    if (!is_enabled) saved_autoloader_ = definitions.ExchangeAutoloader(nullptr);
  }
  AutoloadScope(const AutoloadScope&) = delete;
  AutoloadScope& operator=(const AutoloadScope&) = delete;
  ~AutoloadScope() {
    if (saved_autoloader_) definitions_.ExchangeAutoloader(std::move(saved_autoloader_));
  }

 private:
  Definitions& definitions_;
  Definitions::Autoloader saved_autoloader_;
};

}  // namespace hhfuzz::eval
