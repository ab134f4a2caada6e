#pragma once

// The operations on types. Each result is sound: a union holds both operands, an intersection holds
// every value that both do, and a test errs only towards "not a subtype" and "could be".

#include "absl/container/flat_hash_map.h"
#include "optimizer/check.h"
#include "optimizer/faults/faults.h"
#include "optimizer/types/arena.h"
#include "optimizer/types/type.h"

namespace hhfuzz::opt {

struct TypeContext {
  Arena arena;
  Fuel fuel;
  Faults faults;
  const ClassInfo* awaitable = nullptr;  // HH\Awaitable.
  // So that a long literal is read once.
  absl::flat_hash_map<const Array*, const Elements*> long_literals;

  // Ends the life of every type that was made with this context.
  void Reset(const FaultSet& fault_set, int64_t fuel_amount);
};

bool IsSubtype(TypeContext& context, Type a, Type b);
bool CouldBe(TypeContext& context, Type a, Type b);
Type Union(TypeContext& context, Type a, Type b);
// Always a subtype of `a`. Of `b` too, unless no type can say both.
Type Intersection(TypeContext& context, Type a, Type b);
// A union that can grow only a bounded number of times.
Type Widen(TypeContext& context, Type a, Type b);

// An object that gives a value of `result` when it is awaited.
Type MakeAwaitable(TypeContext& context, Type result);
// What awaiting a value of this type can give.
Type AwaitedType(Type type);

// The values that are true as a condition, and those that are false.
Type TruthyPart(Type type);
Type FalsyPart(TypeContext& context, Type type);

// The values of `type` that can be === to some value of `other`. That is more than the
// intersection: the two zeros are the same, and so are a class and its name, at any depth.
Type PartSameAs(TypeContext& context, Type type, Type other);

}  // namespace hhfuzz::opt
