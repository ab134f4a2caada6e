// Building arrays and collections.

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

using Types = absl::InlinedVector<Type, 16>;

// The deepest first.
Types TopCells(Interp& in, uint32_t count) {
  Types cells;
  while (count > 0) cells.push_back(in.Top(--count));
  return cells;
}

}  // namespace

void DoNewDictArray(Interp& in, const Instr& /*instr*/) {
  in.Push(Type(kEmptyDict).WithIrregular(false));
}

void DoNewVec(Interp& in, const Instr& instr) {
  in.Finish({MakeTuple(in.types(), kFilledVec, TopCells(in, instr.count()))});
}

void DoNewKeysetArray(Interp& in, const Instr& instr) {
  Types keys = TopCells(in, instr.count());
  if (HH_FAULT(in.faults(), SeedKeysetKeepsLastDuplicate)) seeded::EraseEarlierDuplicates(keys);
  Outcome outcome{kEmptyKeyset, true};
  for (const Type key : keys) {
    outcome.type = WithAppended(in.types(), outcome.type, key);
    outcome.is_safe = outcome.is_safe && IsSafeKey(in, key);
  }
  if (HH_FAULT(in.faults(), UnusedKeysetNeverThrows)) outcome.is_safe = true;
  in.Finish(outcome);
}

void DoNewStructDict(Interp& in, const Instr& instr) {
  const absl::Span<const Value> names = in.pool().array(instr.array()).elements();
  Types keys;
  Types values;
  for (size_t i = 0; i < names.size(); ++i) {
    const Type key = Type::Of(names[i]);
    const Type value = in.Top(static_cast<uint32_t>(names.size() - 1 - i));
    const auto* earlier = std::ranges::find(keys, key);
    if (earlier != keys.end()) {
      values[static_cast<size_t>(earlier - keys.begin())] = value;
    } else {
      keys.push_back(key);
      values.push_back(value);
    }
  }
  in.Finish({MakeShape(in.types(), kFilledDict, keys, values)});
}

void DoAddElemC(Interp& in, const Instr& /*instr*/) {
  const Type dict = in.Top(2);
  const Type key = in.Top(1);
  in.Finish({WithElement(in.types(), dict.Only(kDict), AsKey(in.types(), key), in.Top()),
             dict.Is(kDict) && IsSafeKey(in, key)});
}

void DoAddNewElemC(Interp& in, const Instr& /*instr*/) {
  const Type array = in.Top(1);
  in.Finish({WithAppended(in.types(), array.Only(kVec | kKeyset), in.Top()),
             array.Is(kVec) || (array.Is(kVec | kKeyset) && IsSafeKey(in, in.Top()))});
}

void DoNewCollection(Interp& in, const Instr& instr) {
  const auto type =
      instr.op() == Op::kNewPair ? CollectionType::kPair : instr.subop<CollectionType>();
  const bool is_list = type == CollectionType::kVector || type == CollectionType::kImmVector;
  const bool is_safe = instr.op() != Op::kColFromArray ||
                       (type != CollectionType::kPair && in.Top().Is(is_list ? kVec : kDict));
  in.Finish({in.analyzer().well_known().collections[static_cast<size_t>(type)], is_safe});
}

void DoMarkLegacy(Interp& in, const Instr& instr) {
  const Type operands[] = {in.Top(1), in.Top()};
  const auto folded =
      in.constant_folder().Fold(operands, [&](Host& host, absl::Span<Value> values) {
        return MarkLegacy(host, values[0], values[1], instr.op() == Op::kArrayMarkLegacy);
      });
  if (folded.has_value()) return in.Finish({*folded, true});
  const Type value = operands[0];
  if (!value.Could(kVec | kDict)) return in.Finish({value, operands[1].Is(kBool)});
  in.Finish({Type(value.AnyStaticness().bits()), operands[1].Is(kFalse)});
}

void DoCastArray(Interp& in, const Instr& instr) {
  const Type value = in.Top();
  const Bits kinds = instr.op() == Op::kCastVec    ? kVec
                     : instr.op() == Op::kCastDict ? kDict
                                                   : kKeyset;
  if (value.Is(kinds)) {
    if (!in.Reduce(Rule::kDropArrayCast, {})) in.MarkEffectFree();
    return;
  }
  const Kind kind = kinds == kVec ? Kind::kVec : kinds == kDict ? Kind::kDict : Kind::kKeyset;
  const auto folded = in.constant_folder().Fold(
      {&value, 1},
      [&](Host& host, absl::Span<Value> values) { return ToArray(host, values[0], kind); });
  if (folded.has_value()) return in.Finish({*folded, true});
  if (value.Could(kObj)) return in.Finish({kinds});
  const Type converted = ConvertedArray(in.types(), value.Only(kArray & ~kinds), kinds);
  in.Finish(
      {Union(in.types(), value.Only(kinds), converted),
       value.Is(kArray) && (kinds != kKeyset || IsSafeKey(in, ValueType(in.types(), value)))});
}

}  // namespace hhfuzz::opt
