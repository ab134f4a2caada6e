#pragma once

// The analysis's conclusions about the original program, in a form that a run can check.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/program.h"
#include "optimizer/types/type.h"

namespace hhfuzz::opt {

// Holds just before an instruction runs. Test a type with Contains(), and print it with ToString().
struct Claim {
  enum class Kind : uint8_t {
    kLocalType,    // Local `index` is in `type`.
    kStackType,    // The stack cell `index`, counted from the bottom, is in `type`.
    kEqualLocals,  // Locals `index` and `other` are Identical().
    kCellIsLocal,  // The stack cell `index` is what a quiet read of the local `other` gives.
    kCellIsCopy,   // The stack cell `index` is Identical() to the one below it.
  };

  Type type;
  uint32_t index = 0;
  uint16_t other = 0;
  Kind kind = Kind::kLocalType;

  bool is_about_cell() const { return kind != Kind::kLocalType && kind != Kind::kEqualLocals; }
};

// One instruction. The first of a block has claims for the whole state, and any other for what the
// instruction before it changed. Claims that say nothing are left out.
struct Site {
  uint32_t first_claim = 0;
  uint32_t claim_count = 0;
  // For the last instruction of a block that has no jump: what it changed, before the next block's
  // state is joined with those of other paths.
  uint32_t first_result_claim = 0;
  uint16_t result_claim_count = 0;
  bool reachable = false;
  bool cannot_throw = false;  // No exception leaves it.
  // Nothing is printed, raised or written outside the frame, by it or by what it calls.
  bool effect_free = false;
  bool starts_block = false;
  // For a conditional jump, the instruction whose result it tests, if that narrows a type.
  Op test = Op::kNop;
  // For coverage only: a hash of the sub-operation and of the operands' type classes.
  uint16_t operands = 0;
};

struct FuncClaims {
  std::vector<Site> sites;  // By InstrIndex.
  std::vector<Claim> claims;
  Type returned;     // What a call gives: an awaitable if async, and a vec of the results of RetM.
  bool effect_free;  // The body neither throws, prints, nor writes outside its frame.

  absl::Span<const Claim> before(InstrIndex index) const {
    return {claims.data() + sites[index].first_claim, sites[index].claim_count};
  }
  absl::Span<const Claim> results_of(InstrIndex index) const {
    return {claims.data() + sites[index].first_result_claim, sites[index].result_claim_count};
  }

  // For the analysis. `equal` is a local that is identical to this one, or this one.
  void AddLocal(LocalId local, Type type, LocalId equal) {
    if (type != Type(kCell)) Add(Claim::Kind::kLocalType, local).type = type;
    if (equal == local) return;
    Add(Claim::Kind::kEqualLocals, local).other = static_cast<uint16_t>(equal);
  }
  void AddCell(uint32_t cell, Type type) {
    if (type == Type(kInitCell) || type == Type(kUninit)) return;
    Add(Claim::Kind::kStackType, cell).type = type;
  }
  void AddCopy(uint32_t cell, LocalId of_local) {
    Add(Claim::Kind::kCellIsLocal, cell).other = static_cast<uint16_t>(of_local);
  }
  Claim& Add(Claim::Kind kind, uint32_t index) {
    Claim& claim = claims.emplace_back();
    claim.kind = kind;
    claim.index = index;
    return claim;
  }
};

// What a private or static property holds at all times.
struct PropertyClaim {
  const Class* cls;
  const String* name;  // From the program's pool.
  Type type;
};

class Claims {
 public:
  const FuncClaims& of(FuncIndex func) const { return funcs_[func]; }
  // Null if there is no claim about the property.
  const PropertyClaim* FindProperty(const Class& cls, const String& name) const;

  // Where the analysis went wrong, if a claim before `index` is false: an opcode, "branch-on-Same"
  // for a refinement, "join", "handler" or "entry". `claim` is null if the instruction was believed
  // unreachable. `previous` is what the activation ran last, or kNoInstr, and `results_hold`
  // whether the claims about its results are true.
  std::string OriginOf(FuncIndex func, const Func& code, InstrIndex index, InstrIndex previous,
                       const Claim* claim, bool results_hold) const;

  // For the analysis. The memory of earlier programs is reused.
  void Reserve(size_t func_count) {
    if (funcs_.size() < func_count) funcs_.resize(func_count);
    properties_.clear();
  }
  // Call SortProperties() after the last.
  void AddProperty(const PropertyClaim& claim) { properties_.push_back(claim); }
  void SortProperties();
  FuncClaims& mutable_of(FuncIndex func) { return funcs_[func]; }

 private:
  std::vector<FuncClaims> funcs_;
  std::vector<PropertyClaim> properties_;
};

// Such as "$x is Int", or "cell 0 is a copy of $x".
std::string ToString(const Pool& pool, const Func& func, const Claim& claim);

}  // namespace hhfuzz::opt
