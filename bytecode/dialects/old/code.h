#pragma once

// A function's body as 2017 or 2014 wrote it, between reading and lowering.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/dialects/old/opcodes.h"

namespace hhfuzz::text::old {

inline constexpr uint32_t kNone = ~uint32_t{0};
inline constexpr uint32_t kMaxOldIterators = 64;
inline constexpr size_t kMaxMemberKeys = 32;

// Formats the error message for an unsupported feature.
inline std::string FormatUnsupportedFeature(absl::string_view subject, absl::string_view feature) {
  return absl::StrCat(subject, " needs a feature that today's bytecode lacks: ", feature);
}

// The families of unnamed locals that lowering adds.
enum class Temporary : uint8_t {
  kScratch,  // Identified by its letter.
  kArgument,
  kMemberCell,
  kMemberKey,
  kClassSlot,
  kLoopBase,
  kCallee,
  kCaught,
  kUnwinding,
};

struct Operand {
  enum class Kind : uint8_t {
    kText,        // In 2024 syntax.
    kNumber,      // Also has its text.
    kLocal,       // Identified by its number in the old dialect.
    kTemporary,   // Number `number` of `family`.
    kClassIndex,  // An index into the unit's classes.
    kClassName,   // A class that must exist. This kind and the next are not quoted.
    kFuncName,
  };
  Kind kind = Kind::kText;
  std::string text;
  int64_t number = 0;
  Temporary family = Temporary::kScratch;

  static Operand Text(absl::string_view text) { return {.text = std::string(text)}; }
  static Operand Number(int64_t number) { return {Kind::kNumber, absl::StrCat(number), number}; }
  static Operand Of(Temporary family, int64_t number) {
    return {.kind = Kind::kTemporary, .number = number, .family = family};
  }
};

// A whole member operation. An operand that is a number is a stack cell, counted from the top.
struct MemberPath {
  enum class Base : uint8_t { kValue, kThis, kGlobal, kStatic };
  enum class Access : uint8_t { kCGet, kCGetQuiet, kIsset, kEmpty, kSet, kSetOp, kIncDec, kUnset };
  struct Key {
    enum class Kind : uint8_t { kElement, kProperty, kNullSafe, kAppend };
    Kind kind;
    absl::string_view code;  // Such as "ET", for an operand that is text.
    Operand operand;
    bool may_be_coerced = false;
  };

  Base base = Base::kValue;
  Operand name;  // The name or the value.
  Operand cls;
  std::vector<Key> keys;
  Access access = Access::kCGet;
  int64_t popped = 0;  // Includes the value to store.

  bool stores_value() const { return access == Access::kSet || access == Access::kSetOp; }
};

struct Instruction {
  const Opcode* opcode;
  uint32_t offset;
  int32_t line;
  uint32_t region;
  std::vector<Operand> operands;
  std::vector<uint32_t> labels;
  std::unique_ptr<MemberPath> member;
  uint32_t push = kNone;  // For a call: the instruction that started it.
  // For the instruction that starts a call: the number of enclosing calls.
  uint32_t call_depth = 0;
  bool is_target = false;
};

struct Region {
  struct Catch {
    std::string class_name;  // Empty for any exception.
    uint32_t label;
  };
  uint32_t parent;
  uint32_t offset;
  uint32_t funclet = kNone;  // A label, if there are no catches.
  std::vector<Catch> catches;
};

struct Body {
  std::vector<Instruction> code;
  std::vector<Region> regions;
  std::vector<uint32_t> label_indexes;
};

}  // namespace hhfuzz::text::old
