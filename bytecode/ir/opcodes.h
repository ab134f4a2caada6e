#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/hhvm_version.h"

namespace hhfuzz {

enum class Op : uint8_t {
#define HH_OPCODE(number, name, ...) k##name = (number),
#include "bytecode/ir/opcodes.def"
#undef HH_OPCODE
};
inline constexpr int kOpCount = 236;

// A constant set of opcodes, which is tested without a branch.
class OpSet {
 public:
  constexpr OpSet(std::initializer_list<Op> ops) {
    for (const Op op : ops) has_[static_cast<size_t>(op)] = true;
  }
  constexpr bool contains(Op op) const { return has_[static_cast<size_t>(op)]; }

 private:
  std::array<bool, kOpCount> has_{};
};

// The kinds of immediate. Each has one fixed field in an Instr, read by the accessor named here.
enum class Imm : uint8_t {
  kCount,            // count()
  kElementSize,      // element_size()
  kStackSlot,        // stack_slot(): 0 is the top
  kSecondStackSlot,  // second_stack_slot()
  kInt,              // integer()
  kDouble,           // real()
  kString,           // name()
  kFuncName,         // name()
  kMethodName,       // name()
  kConstantName,     // name()
  kPropName,         // name()
  kClassName,        // class_name()
  kClassHint,        // class_name(): usually empty, and without meaning
  kArray,            // array(): of the opcode's kind
  kStrings,          // array(): a vec of strings
  kLocal,            // local()
  kNamedLocal,       // named_local()
  kLocalRange,       // local_range()
  kLabel,            // label()
  kSecondLabel,      // second_label()
  kLabels,           // Func::switch_of()
  kCases,            // Func::switch_of()
  kCall,             // Func::call_of()
  kLoop,             // Func::loop_of()
  kIterArgs,         // iter_args()
  kIterator,         // iterator()
  kAssertedType,     // asserted_type()
  kKey,              // key()
  // Sub-operations. These two are read by readonly_op() and enforce_kind(),
  kReadonlyOp,
  kTypeStructEnforceKind,
  // and the rest by subop<T>().
  kSetOpOp,
  kIncDecOp,
  kIsTypeOp,
  kMOpMode,
  kQueryMOp,
  kFatalOp,
  kBareThisOp,
  kSpecialClsRef,
  kOODeclExistsOp,
  kCollectionType,
  kSwitchKind,
  kInitPropOp,
  kSilenceOp,
  kObjMethodOp,
  kContCheckOp,
  kSetRangeOp,
  kIsLogAsDynamicCallOp,
  kTypeStructResolveOp,
  kAsTypeStructExceptionKind,
  kClassGetCMode,
  kVerifyRetKind,
};
constexpr bool IsSubop(Imm imm) { return imm >= Imm::kReadonlyOp; }

struct OpInfo {
  enum Flag : uint16_t {
    kTerminal = 1 << 0,     // Never falls through.
    kControlFlow = 1 << 1,  // May jump, return, call or suspend.
    // On any operands it raises nothing, runs no other code, and touches only its own stack cells
    // and local. Without this flag, assume the worst. A return that checks its value is an
    // exception, which Instr::is_pure() covers.
    kPure = 1 << 2,
    // May change its Local or NamedLocal. A loop's key and value, and the base of a member
    // sequence, are written without it.
    kWritesLocal = 1 << 3,
    kMemberBase = 1 << 4,
    kMemberStep = 1 << 5,
    kMemberFinal = 1 << 6,
    kIterInit = 1 << 7,
    kIterNext = 1 << 8,
    kIterFree = 1 << 9,
    kReturn = 1 << 10,
  };

  absl::string_view name;
  absl::string_view inputs;  // In the notation of opcodes.def.
  absl::string_view outputs;
  uint64_t imm_set;
  std::array<Imm, 4> imm_list;
  uint16_t flags;
  VersionRange versions;
  uint8_t imm_count;
  uint8_t fixed_inputs;  // How many of the inputs are C, U or X.
  uint8_t fixed_outputs;
  char variable_input;  // The other character among the inputs, or 0.
  char output_mark;     // U or X if that is its one output, or 0.

  absl::Span<const Imm> immediates() const { return {imm_list.data(), imm_count}; }
  bool has(Imm imm) const { return ((imm_set >> static_cast<int>(imm)) & 1) != 0; }
  template <typename... Imms>
  bool has_any(Imms... imms) const {
    return (imm_set & (... | (uint64_t{1} << static_cast<int>(imms)))) != 0;
  }
  // Whether Instr::local() means anything.
  bool has_local() const { return has_any(Imm::kLocal, Imm::kNamedLocal); }
  // Whether the opcode always has jump targets. A call may have one too.
  bool has_labels() const { return has_any(Imm::kLabel, Imm::kLabels, Imm::kCases); }
  bool is(Flag flag) const { return (flags & flag) != 0; }
};

extern const std::array<OpInfo, kOpCount> kOpTable;
inline const OpInfo& InfoOf(Op op) { return kOpTable[static_cast<size_t>(op)]; }
inline absl::string_view NameOf(Op op) { return InfoOf(op).name; }

// The spellings of a sub-operation's values, in their numeric order.
absl::Span<const absl::string_view> SubopNames(Imm imm);

}  // namespace hhfuzz
