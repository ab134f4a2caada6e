#include "fuzz/engines/targets/entry.h"

const hhfuzz::TargetRecipe hhfuzz::kRecipe = {.make = MakeDecoderTarget, .percent_as_program = 20};
