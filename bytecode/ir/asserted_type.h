#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/ids.h"

namespace hhfuzz {

// The operand of AssertRATL and AssertRATStk: HHVM's "repo-authoritative type".
struct AssertedType {
  // Stored in binary programs: append only.
  enum Bit : uint32_t {
    kUninit = 1 << 0,
    kNull = 1 << 1,
    kBool = 1 << 2,
    kInt = 1 << 3,
    kDouble = 1 << 4,
    kStaticString = 1 << 5,
    kCountedString = 1 << 6,
    kStaticVec = 1 << 7,
    kCountedVec = 1 << 8,
    kStaticDict = 1 << 9,
    kCountedDict = 1 << 10,
    kStaticKeyset = 1 << 11,
    kCountedKeyset = 1 << 12,
    kObject = 1 << 13,
    kResource = 1 << 14,
    kClass = 1 << 15,
    kLazyClass = 1 << 16,
    kFunc = 1 << 17,
    kClsMeth = 1 << 18,
    kRFunc = 1 << 19,
    kRClsMeth = 1 << 20,
    kEnumClassLabel = 1 << 21,
    // With one of these, an object or class is also exactly `class_name`, or that or a subtype.
    kExactly = 1 << 28,
    kSubclassOf = 1 << 29,
    // An array also fits a specialization, whose text, such as "N(Int,Str)", is in `class_name`.
    // See array_specialization.h.
    kSpecialized = 1 << 30,
  };

  uint32_t bits;
  StringId class_name = StringId::kNone;
};

struct AssertedTypeName {
  absl::string_view name;  // The class follows a name that ends in '='.
  uint32_t bits;
};

// Every set of bits that an assertion may have, apart from kSpecialized, with its spelling.
absl::Span<const AssertedTypeName> AssertedTypeNames();
// The spelling up to the class or the specialization. Empty if no assertion has these bits.
absl::string_view NameOfAssertedBits(uint32_t bits);

}  // namespace hhfuzz
