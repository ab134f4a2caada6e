// Reading the elements of arrays, strings and collections.

#include "bytecode/values/elements.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

// The element of the arrays among `base`, and whether a lookup may come back without one.
struct Lookup {
  Type found;
  bool may_miss = false;
};

Lookup LookUp(Interp& in, Type base, Type key) {
  key = AsKey(in.types(), key);
  if (!base.Could(kArray) || key.empty()) return {};
  if (HH_FAULT(in.faults(), IssetVecStringKeyThrows) && base.Is(kVec) && key.Is(kStr)) return {};
  const ElementType element = GetElementType(in.types(), base.Only(kArray), key);
  return {element.value, !element.always_present};
}

}  // namespace

bool IsSafeKey(Interp& in, Type key) {
  return key.Is(kArrayKey | kClassLike) && ConvertsWithoutWarning(in, key);
}

Outcome ReadElement(Interp& in, Type base, Type key, MOpMode mode) {
  if (base.Is(kStr)) {
    const Type operands[] = {base, key};
    const auto folded =
        in.constant_folder().Fold(operands, [&](Host& host, absl::Span<Value> values) {
          return GetElement(host, values[0], values[1], mode);
        });
    if (folded.has_value()) return {*folded, true};
  }
  const Lookup lookup = LookUp(in, base, key);
  Outcome outcome{lookup.found, IsSafeKey(in, key) && (!lookup.may_miss || mode == MOpMode::kNone)};
  if (lookup.may_miss && mode == MOpMode::kNone) outcome.type = outcome.type.Or(kNull);
  if (base.Is(kArray)) return outcome;
  outcome.is_safe = outcome.is_safe && base.Is(kArray | kNull | kFalse) && mode != MOpMode::kInOut;
  if (mode == MOpMode::kInOut) return outcome;
  if (base.Could(kObj)) return {kInitCell};
  if (base.Could(kStringLike)) outcome.type = outcome.type.Or(kStr);
  if (!base.Is(kArray | kStringLike)) outcome.type = outcome.type.Or(kNull);
  return outcome;
}

Outcome IssetElement(Interp& in, Type base, Type key) {
  if (base.Could(kObj | kStringLike)) return {kBool};
  const Lookup lookup = LookUp(in, base, key);
  return {MakeBool(lookup.found.Could(~kNull),
                   lookup.may_miss || lookup.found.Could(kNull) || !base.Is(kArray)),
          base.Could(kArray) ? IsSafeKey(in, key) : ConvertsWithoutWarning(in, key)};
}

void DoIdx(Interp& in, const Instr& instr) {
  const Type base = in.Top(2);
  const Type key = in.Top(1);
  if (instr.op() == Op::kIdx && base.Could(kObj)) return in.Finish({kInitCell});
  const Lookup lookup = LookUp(in, base, key);
  const bool takes_any_base = instr.op() == Op::kIdx;
  Type result = lookup.found;
  if (lookup.may_miss || key.Could(kNull) || (takes_any_base && !base.Is(kArray))) {
    result = Union(in.types(), result, in.Top());
  }
  if (takes_any_base && base.Could(kStr)) result = result.Or(kStr);
  in.Finish({result, base.Is(kArray | (takes_any_base ? kNull : kBottom)) &&
                         IsSafeKey(in, key.Without(kNull))});
}

void DoAKExists(Interp& in, const Instr& /*instr*/) {
  const Type base = in.Top();
  const Type key = in.Top(1);
  if (base.Could(kObj)) return in.Finish({kBool});
  const Lookup lookup = LookUp(in, base, key);
  in.Finish({MakeBool(!lookup.found.empty(), lookup.may_miss || !base.Is(kArray)),
             base.Is(kArray) && IsSafeKey(in, key)});
}

}  // namespace hhfuzz::opt
