#pragma once

// The rules of the abstract interpreter, one file for each family of opcodes, and what they share.

#include "optimizer/interp/interp.h"

namespace hhfuzz::opt {

#define HH_INTERP(opcode, rule) void rule(Interp& in, const Instr& instr);
#include "optimizer/interp/opcodes/opcodes.def"  // NOLINT(readability-redundant-declaration)
#undef HH_INTERP

inline const Instr kPop(Op::kPopC);

// operators.cc
// `op` is an arithmetic or bitwise opcode, or Concat.
Outcome BinaryOutcome(Interp& in, Op op, Type left, Type right);
// The kinds that CastString converts and that a concatenation refuses.
Bits GetCastOnlyKinds(const Semantics& semantics);
// Whether a class that is used as a string raises nothing.
bool ConvertsWithoutWarning(Interp& in, Type type);

// What SetOp or IncDec does to a variable, wherever that is.
struct Update {
  Type stored;
  Type result;
  bool is_safe;
};
// The operand of a SetOp is on top of the stack.
Update InferUpdate(Interp& in, const Instr& instr, Type old);

// elements.cc
// Whether an array takes it as a key without raising.
bool IsSafeKey(Interp& in, Type key);
// Reading `base[key]` in `mode`, which is kNone, kWarn or kInOut.
Outcome ReadElement(Interp& in, Type base, Type key, MOpMode mode);
Outcome IssetElement(Interp& in, Type base, Type key);

// properties.cc
// The string in a cell that names a member, or null if it is not a known one.
const String* KnownName(Type type);
// Each may give Uninit, and is then not safe.
Outcome ReadProperty(Interp& in, Type base, const String* name, ReadonlyOp readonly);
Outcome ReadStaticProperty(Interp& in, Type cls, const String* name, ReadonlyOp readonly);
// Of $this, in code that runs as that of any user of `trait`.
Outcome ReadUsersProperty(Interp& in, const ClassInfo& trait, const String& name,
                          ReadonlyOp readonly);
// Returns whether the write cannot raise.
bool WriteProperty(Interp& in, Type base, const String* name, Type value, ReadonlyOp readonly);
// The value of an assignment to a property, whose hint may convert a class.
Type AssignedValue(Type value);

// type_tests.cc
// The hint that a Verify instruction checks.
const Constraint& GetConstraint(Interp& in, const Instr& instr);

// What checking a value against a hint does.
struct HintCheck {
  Outcome outcome;
  bool always_passes = false;  // The value is neither refused nor converted.
  // Only null fails, and a check for null alone reports it in the same way.
  bool equals_null_check = false;
};
HintCheck InferHintCheck(Interp& in, const Constraint& constraint, Type value);
// `instr` is VerifyRetNonNullC, or a return of the kind NonNull.
HintCheck InferNullCheck(Interp& in, const Instr& instr, Type value);

// reified_generics.cc
// Null unless the class has reified generics.
const UserAttribute* ReifiedAttribute(Interp& in, const ClassInfo& cls);

// classes.cc
// The class of an object type, and the instances of a class type. Both keep the `this` mark.
Type AsClass(Type type);
Type AsObject(Type type);
// The class that an object, a class or a name stands for. Safe if finding it cannot raise.
Outcome ClassFrom(Interp& in, Type operand);
Outcome ClassNamed(Interp& in, const String& name);
Outcome SpecialClass(Interp& in, SpecialClsRef ref);
// The one class of a type, if code anywhere may use it by name. Otherwise null.
const ClassInfo* NameableClass(Type cls);

}  // namespace hhfuzz::opt
