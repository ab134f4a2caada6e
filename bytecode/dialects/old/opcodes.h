#pragma once

// How each instruction of 2017 and 2014 is lowered.

#include <cstdint>

#include "absl/strings/string_view.h"
#include "bytecode/formats.h"

namespace hhfuzz::text::old {

enum class Rule : uint8_t {
  kRefused,  // The text names the feature.
  kMarker,   // The text is the directive that it stands for.
  kDropped,
  kSame,
  // From here on, except for the member rules, the text is 2024 code.
  kLowered,
  kGlobal,
  kFallback,  // Uses its second name unless the program defines the first.
  kExit,
  kUnwind,
  kStringSwitch,
  kIsUninit,   // Operand 0 is the local of the CUGetL before it.
  kHintCheck,  // A last operand is code that tells PHP arrays from dicts.
  kDefineClass,
  kDefineAlias,
  kDefineConstant,
  kPush,
  kPushFallback,
  kPushMethod,
  kPushForwarding,  // Operand 0 becomes the special class of the instruction before it.
  kCall,            // The text follows the call.
  kCallUnpack,
  kCallBuiltin,
  kMemberBase,
  kMemberStep,
  kMemberFinal,
  kMemberVector,
};

struct Opcode {
  absl::string_view name;
  absl::string_view operands;
  Rule rule;
  absl::string_view text;

  bool starts_call() const { return rule >= Rule::kPush && rule <= Rule::kPushForwarding; }
  bool ends_call() const { return rule == Rule::kCall || rule == Rule::kCallUnpack; }
  bool falls_through() const;
};

// Null if the dialect has none of that name.
const Opcode* FindOpcode(Dialect dialect, absl::string_view name);

}  // namespace hhfuzz::text::old
