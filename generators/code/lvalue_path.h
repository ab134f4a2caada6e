#pragma once

#include <array>

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// An lvalue other than a plain variable: a static property, a global, or a base followed by element
// and property steps. Usage: call ChooseLvalue() and PushOperands(), push the right operand if
// there is one, then call one of the Emit functions.
class LvaluePath {
 public:
  enum class AccessKind : uint8_t {
    kRead,       // The lvalue should exist.
    kQuietRead,  // The lvalue may be missing.
    kWrite,      // The lvalue may be created.
    kUpdate,     // The lvalue should exist, and is modified.
    kRemove,
  };

  LvaluePath(Builder& b, AccessKind access_kind) : b_(b), access_kind_(access_kind) {}

  // Chooses an lvalue of `expected_type`, or returns false. Emits no instructions.
  bool ChooseLvalue(Type expected_type);
  // The inferred type of the lvalue, which is also the type to assign.
  Type type() const { return type_; }
  // False if other code assumes that the lvalue keeps its type.
  bool may_change_type() const;
  bool is_property() const {
    return length_ > 0 ? steps_[length_ - 1].property != nullptr : root_ == Root::kStatic;
  }
  bool may_be_missing() const { return !exists_; }
  // Whether the path is a variable followed only by element steps, as an inout argument must be.
  bool is_variable_element() const;

  void PushOperands();
  // Each emits the access. All but EmitUnset() leave one value on the stack.
  void EmitQuery(QueryMOp op);
  void EmitSet(Type value);
  void EmitSetOp(SetOpOp op, Type result);
  void EmitIncDec(IncDecOp op);
  void EmitUnset();
  // Prints the variable, property or global at the root of the path. Does nothing for Root::kValue.
  void EmitRootDump();

 private:
  enum class Root : uint8_t { kVariable, kThis, kStatic, kGlobal, kValue };
  struct Step {
    Type container;
    Type key;                          // The key of an element step. Empty for an append.
    const Member* property = nullptr;  // Non-null for a property step.
    MemberKey operand{};               // A stack slot is counted from the first operand.
  };
  static constexpr uint32_t kMaxSteps = 3;

  bool is_mutating() const {
    return access_kind_ != AccessKind::kRead && access_kind_ != AccessKind::kQuietRead;
  }
  bool HasInstruction() const;
  bool ChooseRoot(Type expected_type);
  bool ChooseTargetPropertyRoot();
  bool ChooseStep(Type expected_type);
  bool ChooseElement(Type container, Step& step);
  void PushClass();
  void PushElementKey(Step& step);
  void PushPropertyName(Step& step);
  MemberKey GetMemberKey(uint32_t step, MOpMode mode, uint32_t cells) const;
  ReadonlyOp ChooseReadonlyOp(int step, MOpMode mode) const;
  void EmitBase(MOpMode mode, uint32_t cells);
  Instr& EmitAccess(Op op, MOpMode mode);
  void DropKeptCells(bool has_result);
  Type GetTypeAfterStore(uint32_t step, Type stored) const;
  void RecordStore(Type stored);

  Builder& b_;
  AccessKind access_kind_;
  Root root_ = Root::kVariable;
  LocalId variable_ = kNoLocal;
  const Member* member_ = nullptr;
  ClassIndex cls_ = 0;
  Type root_type_;
  std::array<Step, kMaxSteps> steps_;
  uint32_t length_ = 0;
  Type type_;
  bool exists_ = true;
  bool may_throw_ = false;
  uint32_t cells_ = 0;
  // The number of operands that the final instruction leaves for DropKeptCells().
  uint32_t kept_cells_ = 0;
};

}  // namespace hhfuzz::gen
