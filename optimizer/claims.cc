#include "optimizer/claims.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "optimizer/cfg/local_uses.h"

namespace hhfuzz::opt {
namespace {

// Whether a claim at the start of a block may be about what the last instruction before it did.
bool IsClaimAboutResult(const Claim& claim, const Func& code, const Instr& instr) {
  if (claim.is_about_cell()) return PushCount(code, instr) != 0;
  bool writes = instr.info().is(OpInfo::kMemberFinal) && instr.op() != Op::kQueryM;
  ForEachLocalUse(code, instr, [&](LocalId local, LocalUse use) {
    writes = writes || (use != LocalUse::kRead && local == claim.index);
  });
  return writes;
}

bool Precedes(const PropertyClaim& a, const PropertyClaim& b) {
  return a.cls != b.cls ? std::less()(a.cls, b.cls) : std::less()(a.name, b.name);
}

std::string NameOfLocal(const Pool& pool, const Func& func, LocalId local) {
  const StringId name = func.named(local).name;
  return name != StringId::kNone ? absl::StrCat("$", pool.text(name)) : absl::StrCat("_", local);
}

}  // namespace

std::string ToString(const Pool& pool, const Func& func, const Claim& claim) {
  const std::string subject = claim.is_about_cell() ? absl::StrCat("cell ", claim.index)
                                                    : NameOfLocal(pool, func, claim.index);
  switch (claim.kind) {
    case Claim::Kind::kLocalType:
    case Claim::Kind::kStackType:
      return absl::StrCat(subject, " is ", ToString(claim.type));
    case Claim::Kind::kEqualLocals:
    case Claim::Kind::kCellIsLocal:
      return absl::StrCat(subject, " is a copy of ", NameOfLocal(pool, func, claim.other));
    case Claim::Kind::kCellIsCopy:
      break;
  }
  return absl::StrCat(subject, " is a copy of cell ", claim.index - 1);
}

void Claims::SortProperties() { std::ranges::sort(properties_, Precedes); }

const PropertyClaim* Claims::FindProperty(const Class& cls, const String& name) const {
  const PropertyClaim key{&cls, &name};
  const auto found = std::ranges::lower_bound(properties_, key, Precedes);
  return found != properties_.end() && !Precedes(key, *found) ? &*found : nullptr;
}

std::string Claims::OriginOf(FuncIndex func, const Func& code, InstrIndex index,
                             InstrIndex previous, const Claim* claim, bool results_hold) const {
  const std::vector<Site>& sites = funcs_[func].sites;
  if (!sites[index].starts_block) return std::string(NameOf(code.code[index - 1].op()));
  if (previous == kNoInstr) return "entry";
  const Instr& last = code.code[previous];
  bool is_edge = previous + 1 == index && !last.info().is(OpInfo::kTerminal);
  ForEachTarget(code, last, [&](InstrIndex target) { is_edge = is_edge || target == index; });
  if (!is_edge)
    return claim == nullptr ? absl::StrCat("throw-from-", NameOf(last.op())) : "handler";
  if (sites[previous].test != Op::kNop)
    return absl::StrCat("branch-on-", NameOf(sites[previous].test));
  const absl::Span<const Claim> results = funcs_[func].results_of(previous);
  const bool is_caused_by_last =
      claim == nullptr || last.info().has(Imm::kLoop) ||
      (IsClaimAboutResult(*claim, code, last) && (results.empty() || !results_hold));
  return is_caused_by_last ? std::string(NameOf(last.op())) : "join";
}

}  // namespace hhfuzz::opt
