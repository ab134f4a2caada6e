#include "fuzz/engines/targets/entry.h"

const hhfuzz::TargetRecipe hhfuzz::kRecipe = {.make = MakeLatticeTarget, .is_cheap_to_make = false};
