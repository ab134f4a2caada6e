#pragma once

#include "generators/builder/generator_state.h"

namespace hhfuzz::gen {

// Overwrites `program` with a program of about `size` instructions that uses `features`. Decisions
// come from `state.random`.
void GenerateProgram(GeneratorState& state, Features features, uint32_t size, Program& program);

}  // namespace hhfuzz::gen
