#pragma once

#include <string>

#include "bytecode/values/value.h"

namespace hhfuzz {

// A short form of any value, which runs none of the program's code: `counted vec[1, "a"]`.
std::string DescribeValue(const Value& value);

}  // namespace hhfuzz
