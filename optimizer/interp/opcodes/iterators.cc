// Loops over arrays and iterator objects. LIterInit and LIterNext store the element in locals,
// where IterInit and IterNext leave it to IterGetKey and IterGetValue. Either way it comes from the
// base local. It is a precondition that the base has not changed since the loop began, except for
// the values at its keys.

#include <algorithm>

#include "optimizer/cfg/local_uses.h"
#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

bool HasAtMostOne(Type base) {
  return base.Is(kArray) && (!base.Could(kFilledArray) || FilledSize(base) == 1U);
}

// An iterator object may throw between the two writes.
void LoadElement(Interp& in, const LoopArgs& loop, Type base) {
  const bool is_array = !base.Could(kObj);
  const Type key = is_array && loop.key != kNoLocal ? KeyType(in.types(), base) : kInitCell;
  const Type value = is_array ? ValueType(in.types(), base) : kInitCell;
  if (loop.key != loop.value) in.SetLocal(loop.value, value);
  if (loop.key != kNoLocal)
    in.SetLocal(loop.key, loop.key == loop.value && !is_array ? kInitCell : key);
}

bool IsIterator(Interp& in, const ClassInfo& cls) {
  const ClassInfo* iterator = in.index().FindClass("HH\\Iterator");
  return iterator != nullptr && cls.IsA(*iterator);
}

// The kind of array in which these objects keep their elements. Bottom unless they are collections.
Bits CollectionElements(Interp& in, Type objects) {
  const auto& collections = in.analyzer().well_known().collections;
  const auto* found = std::ranges::find(collections, objects);
  if (found == collections.end() || !objects.has_class()) return kBottom;
  const auto type = static_cast<CollectionType>(found - collections.begin());
  const bool is_list = type == CollectionType::kVector || type == CollectionType::kImmVector ||
                       type == CollectionType::kPair;
  return is_list ? kVec : kDict;
}

}  // namespace

void DoIterBase(Interp& in, const Instr& /*instr*/) {
  const Type base = in.Top();
  const Type objects = base.Only(kObj);
  const bool is_iterator = objects.has_class() && IsIterator(in, objects.cls());
  if (base.Is(is_iterator ? kArray | kObj : kArray)) {
    if (!in.Reduce(Rule::kDropIterBase, {})) in.MarkEffectFree();
    return;
  }
  if (objects.empty() || is_iterator) return in.Finish({base.Only(kArray | kObj)});
  const Bits elements = CollectionElements(in, objects);
  if (elements == kBottom) return in.Finish({kArray | kObj});
  in.Finish({base.Only(kArray).Or(elements), base.Is(kArray | kObj)});
}

void DoIterInit(Interp& in, const Instr& instr) {
  const Type base = in.LocalType(instr.local());
  if (base.Is(kEmptyArray) && in.ReduceToJump(Rule::kSkipEmptyLoop, {}, instr.label())) return;
  if (base.Is(kArray)) in.MarkLocalEffectsOnly();
  if (base.Could(kEmptyArray | kObj)) in.JumpTo(instr.label());
  if (!base.Could(kFilledArray | kObj)) return in.DontFallThrough();
  if (instr.info().has(Imm::kLoop)) LoadElement(in, in.func().loop_of(instr), base);
}

void DoIterNext(Interp& in, const Instr& instr) {
  const bool loads_element = instr.info().has(Imm::kLoop);
  const Type base = in.LocalType(instr.local());
  if (base.Is(kArray)) in.MarkLocalEffectsOnly();
  if (HasAtMostOne(base) && IsBaseConst(in.func(), instr)) {
    const Op free_op = loads_element ? Op::kLIterFree : Op::kIterFree;
    in.Reduce(Rule::kEndSingleLoop, {Instr(free_op).set_iterator(in.func().iterator_of(instr))});
    return;
  }
  if (!base.Could(kFilledArray | kObj)) return;
  if (!loads_element) return in.JumpTo(instr.label());
  in.BeginEdge();
  LoadElement(in, in.func().loop_of(instr), base);
  in.JumpTo(instr.label());
  if (HH_FAULT(in.faults(), LoopExitGetsElementType)) return;
  in.EndEdge();
}

void DoIterFree(Interp& in, const Instr& /*instr*/) { in.MarkLocalEffectsOnly(); }

void DoIterGet(Interp& in, const Instr& instr) {
  const Type base = in.LocalType(instr.local());
  if (base.Could(kObj)) return in.Finish({kInitCell});
  const bool gets_key = instr.op() == Op::kIterGetKey;
  in.Finish({gets_key ? KeyType(in.types(), base) : ValueType(in.types(), base), base.Is(kArray)});
}

// It is a precondition that the base is a vec or a dict.
void DoIterSetValue(Interp& in, const Instr& instr) {
  const Type base = in.LocalType(instr.local());
  const Type array = base.Only(kFilledVec | kFilledDict);
  if (array.empty()) return in.Stop();
  if (base.Is(kVec | kDict)) in.MarkLocalEffectsOnly();
  const Type value = in.Pop();
  in.SetLocal(instr.local(), WithElement(in.types(), array, KeyType(in.types(), array), value));
}

}  // namespace hhfuzz::opt
