#include "bytecode/edit/locals.h"

#include <utility>
#include <vector>

namespace hhfuzz {

void RemapLocals(Func& func, Instr& instr, absl::FunctionRef<LocalId(LocalId)> visit) {
  const OpInfo& info = instr.info();
  if (info.has(Imm::kLocal)) instr.set_local(visit(instr.local()));
  if (info.has(Imm::kNamedLocal)) instr.set_named_local(func.named(visit(instr.local())));
  if (info.has(Imm::kLocalRange) && instr.local_range().count != 0) {
    const LocalRange range = instr.local_range();
    for (uint32_t offset = 1; offset < range.count; ++offset) visit(range.first + offset);
    instr.set_local_range({visit(range.first), range.count});
  }
  if (info.has(Imm::kKey) && instr.key().has_local()) {
    MemberKey key = MemberKey::OfLocal(instr.key().kind, func.named(visit(instr.key().local().id)));
    key.readonly = instr.readonly_op();
    instr.set_key(key);
  }
  if (info.has(Imm::kLoop)) {
    LoopArgs& loop = func.loops[instr.loop_index()];
    loop.value = visit(loop.value);
    if (loop.key != kNoLocal) loop.key = visit(loop.key);
  }
}

void RemapLocals(Func& func, absl::FunctionRef<LocalId(LocalId)> visit) {
  for (Instr& instr : func.code) RemapLocals(func, instr, visit);
}

void MoveLocalsToEnd(Func& func, absl::FunctionRef<bool(LocalId)> moves) {
  std::vector<LocalId> new_ids(func.local_count, kNoLocal);
  std::vector<StringId> names;
  LocalId next = 0;
  for (LocalId local = 0; local < func.local_count; ++local) {
    if (moves(local)) continue;
    new_ids[local] = next++;
    if (local < func.local_names.size()) names.push_back(func.local_names[local]);
  }
  for (LocalId& new_id : new_ids) {
    if (new_id == kNoLocal) new_id = next++;
  }
  func.local_names = std::move(names);
  RemapLocals(func, [&](LocalId local) { return new_ids[local]; });
}

}  // namespace hhfuzz
