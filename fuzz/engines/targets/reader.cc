#include "fuzz/engines/targets/entry.h"

const hhfuzz::TargetRecipe hhfuzz::kRecipe = {.make = MakeReaderTarget};
