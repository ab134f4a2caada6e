#pragma once

#include "generators/code/code_generator.h"

namespace hhfuzz::gen {

// Pushes a type test of a form that is likely to discriminate values of `inferred_type`.
Condition PushTypeTest(Builder& b, Type inferred_type);

}  // namespace hhfuzz::gen
