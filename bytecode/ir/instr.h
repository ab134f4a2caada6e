#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "bytecode/ir/asserted_type.h"
#include "bytecode/ir/ids.h"
#include "bytecode/ir/opcodes.h"
#include "bytecode/ir/subops.h"

namespace hhfuzz {

// A local, and the name under which an error reports it (kNone if it has none).
struct NamedLocal {
  LocalId id;
  StringId name;
};

struct LocalRange {
  static constexpr uint32_t kMaxFirst = (1 << 20) - 1;
  static constexpr uint32_t kMaxCount = (1 << 12) - 1;
  LocalId first;
  uint32_t count;
};

// The operand that IterInit, IterNext, IterGetKey, IterGetValue and IterSetValue share. Both flags
// are preconditions, and all instructions of a loop have the same ones.
struct IterArgs {
  uint32_t iterator = 0;
  bool base_const = false;  // The base local does not change during the loop.
  bool with_keys = false;   // IterGetKey may be used.

  bool operator==(const IterArgs&) const = default;
};

struct MemberKey {
  KeyKind kind;
  ReadonlyOp readonly = ReadonlyOp::kAny;
  uint64_t payload = 0;

  static MemberKey OfSlot(KeyKind kind, uint32_t slot) { return {.kind = kind, .payload = slot}; }
  static MemberKey OfLocal(KeyKind kind, NamedLocal local) {
    return {.kind = kind, .payload = std::bit_cast<uint64_t>(local)};
  }
  static MemberKey OfName(KeyKind kind, StringId name) {
    return {.kind = kind, .payload = static_cast<uint32_t>(name)};
  }
  static MemberKey OfInt(int64_t key) {
    return {.kind = KeyKind::kEI, .payload = static_cast<uint64_t>(key)};
  }

  bool is_property() const { return kind >= KeyKind::kPC && kind <= KeyKind::kQT; }
  bool has_slot() const { return kind == KeyKind::kEC || kind == KeyKind::kPC; }
  bool has_local() const { return kind == KeyKind::kEL || kind == KeyKind::kPL; }
  bool has_name() const {
    return kind == KeyKind::kET || kind == KeyKind::kPT || kind == KeyKind::kQT;
  }
  uint32_t slot() const { return static_cast<uint32_t>(payload); }
  NamedLocal local() const { return std::bit_cast<NamedLocal>(payload); }
  StringId name() const { return static_cast<StringId>(payload); }
  int64_t integer() const { return static_cast<int64_t>(payload); }
};

// One instruction. An accessor is meaningful only if the opcode has that kind of immediate, and the
// setters chain: Instr(Op::kSetOpL).set_local(3).set_subop(SetOpOp::kPlusEqual). Unused fields stay
// zero, so equal instructions compare equal.
class Instr {
 public:
  Instr() = default;
  explicit Instr(Op op, int32_t line = 0) : op_(op), line_(line) {}
  bool operator==(const Instr&) const = default;

  Op op() const { return op_; }
  const OpInfo& info() const { return InfoOf(op_); }
  int32_t line() const { return line_; }
  // Whether this is a return that checks its value against the return hint, and so may throw.
  bool checks_return_value() const {
    return info().is(OpInfo::kReturn) && subop<VerifyRetKind>() != VerifyRetKind::kNone;
  }
  // OpInfo::kPure, given the operands.
  bool is_pure() const { return info().is(OpInfo::kPure) && !checks_return_value(); }
  // The new opcode must have the same immediates.
  Instr& set_op(Op op) {
    op_ = op;
    return *this;
  }
  Instr& set_line(int32_t line) {
    line_ = line;
    return *this;
  }

  uint32_t count() const { return words_[0]; }
  uint32_t element_size() const { return words_[1]; }
  uint32_t stack_slot() const { return words_[0]; }
  uint32_t second_stack_slot() const { return words_[1]; }
  int64_t integer() const { return static_cast<int64_t>(wide()); }
  double real() const { return std::bit_cast<double>(wide()); }
  StringId name() const { return StringId{words_[2]}; }
  StringId class_name() const { return StringId{words_[1]}; }
  ArrayId array() const { return ArrayId{words_[0]}; }
  LocalId local() const { return words_[0]; }  // Also valid for a NamedLocal.
  NamedLocal named_local() const { return {words_[0], StringId{words_[1]}}; }
  LocalRange local_range() const { return {words_[0] >> 12, words_[0] & LocalRange::kMaxCount}; }
  InstrIndex label() const { return words_[2]; }
  InstrIndex second_label() const { return words_[1]; }
  uint32_t switch_index() const { return words_[0]; }  // An index into Func::switches.
  uint32_t call_index() const { return words_[0]; }    // An index into Func::calls.
  uint32_t loop_index() const { return words_[1]; }    // An index into Func::loops.
  uint32_t iterator() const { return words_[0]; }
  IterArgs iter_args() const { return {words_[1], bytes_[0] != 0, bytes_[1] != 0}; }
  AssertedType asserted_type() const { return {words_[1], StringId{words_[2]}}; }
  MemberKey key() const { return {KeyKind{bytes_[2]}, readonly_op(), wide()}; }
  ReadonlyOp readonly_op() const { return ReadonlyOp{bytes_[1]}; }
  TypeStructEnforceKind enforce_kind() const { return TypeStructEnforceKind{bytes_[1]}; }
  template <typename Subop>
  Subop subop() const {
    return Subop{bytes_[0]};
  }
  // Any sub-operation as a number, for code that works from the table.
  uint8_t subop_number(Imm imm) const { return bytes_[GetSubopByteIndex(imm)]; }

  Instr& set_count(uint32_t count) { return SetWord(0, count); }
  Instr& set_element_size(uint32_t size) { return SetWord(1, size); }
  Instr& set_stack_slot(uint32_t slot) { return SetWord(0, slot); }
  Instr& set_second_stack_slot(uint32_t slot) { return SetWord(1, slot); }
  Instr& set_integer(int64_t value) { return SetWide(static_cast<uint64_t>(value)); }
  Instr& set_real(double value) { return SetWide(std::bit_cast<uint64_t>(value)); }
  Instr& set_name(StringId name) { return SetWord(2, name); }
  Instr& set_class_name(StringId name) { return SetWord(1, name); }
  Instr& set_array(ArrayId array) { return SetWord(0, array); }
  Instr& set_local(LocalId local) { return SetWord(0, local); }
  Instr& set_named_local(NamedLocal local) { return SetWord(0, local.id).SetWord(1, local.name); }
  Instr& set_local_range(LocalRange range) { return SetWord(0, range.first << 12 | range.count); }
  Instr& set_label(InstrIndex target) { return SetWord(2, target); }
  Instr& set_second_label(InstrIndex target) { return SetWord(1, target); }
  Instr& set_switch_index(uint32_t index) { return SetWord(0, index); }
  Instr& set_call_index(uint32_t index) { return SetWord(0, index); }
  Instr& set_loop_index(uint32_t index) { return SetWord(1, index); }
  Instr& set_iterator(uint32_t iterator) { return SetWord(0, iterator); }
  Instr& set_iter_args(IterArgs args) {
    return SetWord(1, args.iterator).SetByte(0, args.base_const).SetByte(1, args.with_keys);
  }
  Instr& set_asserted_type(AssertedType type) {
    return SetWord(1, type.bits).SetWord(2, type.class_name);
  }
  Instr& set_key(MemberKey key) {
    return SetByte(2, key.kind).set_readonly_op(key.readonly).SetWide(key.payload);
  }
  Instr& set_readonly_op(ReadonlyOp op) { return SetByte(1, op); }
  Instr& set_enforce_kind(TypeStructEnforceKind kind) { return SetByte(1, kind); }
  template <typename Subop>
  Instr& set_subop(Subop subop) {
    return SetByte(0, subop);
  }
  Instr& set_subop_number(Imm imm, uint8_t number) {
    return SetByte(GetSubopByteIndex(imm), number);
  }

 private:
  static size_t GetSubopByteIndex(Imm imm) { return imm <= Imm::kTypeStructEnforceKind ? 1 : 0; }
  uint64_t wide() const { return uint64_t{words_[2]} << 32 | words_[1]; }
  Instr& SetWide(uint64_t bits) { return SetWord(1, bits).SetWord(2, bits >> 32); }
  template <typename T>
  Instr& SetWord(size_t field_index, T value) {
    words_[field_index] = static_cast<uint32_t>(value);
    return *this;
  }
  template <typename T>
  Instr& SetByte(size_t field_index, T value) {
    bytes_[field_index] = static_cast<uint8_t>(value);
    return *this;
  }

  Op op_ = Op::kNop;
  std::array<uint8_t, 3> bytes_{};
  std::array<uint32_t, 3> words_{};
  int32_t line_ = 0;
};

}  // namespace hhfuzz
