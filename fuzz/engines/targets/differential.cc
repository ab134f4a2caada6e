#include "fuzz/engines/targets/entry.h"

const hhfuzz::TargetRecipe hhfuzz::kRecipe = {.make = MakeDifferentialTarget,
                                              .percent_as_program = 100};
