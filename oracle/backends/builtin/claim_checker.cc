#include "oracle/backends/builtin/claim_checker.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "bytecode/text/locations.h"
#include "bytecode/values/value_text.h"
#include "optimizer/types/contains.h"

namespace hhfuzz {
namespace {

using opt::Claim;
using opt::TypeMismatch;

// A claim about an array costs as much as the array is large, so checking every visit would make a
// loop quadratic. The first 64 are checked, and then 32 each time the count doubles. The phase
// shifts each time, so that the samples do not fall in step with the program's loops.
bool IsSampled(uint32_t visit) {
  if (visit < 64) return true;
  const uint32_t width = std::bit_width(visit);
  return ((visit + width) & ((uint32_t{1} << (width - 6)) - 1)) == 0;
}

// Null if the claim names a stack cell that is not there.
const Value* GetSubject(const Claim& claim, const FrameView& frame) {
  if (!claim.is_about_cell()) return &frame.locals[claim.index];
  return claim.index < frame.stack.size() ? &frame.stack[claim.index] : nullptr;
}

bool IsAboutType(const Claim& claim) {
  return claim.kind == Claim::Kind::kLocalType || claim.kind == Claim::Kind::kStackType;
}

// Of a claim that two values are one, whose subject is there.
const Value& GetAliasedValue(const Claim& claim, const FrameView& frame) {
  return claim.kind == Claim::Kind::kCellIsCopy ? frame.stack[claim.index - 1]
                                                : frame.locals[claim.other];
}

bool Holds(const Claim& claim, const FrameView& frame) {
  const Value* subject = GetSubject(claim, frame);
  if (subject == nullptr) return false;
  if (IsAboutType(claim)) return opt::Contains(claim.type, *subject, frame.late_bound);
  const Value& aliased = GetAliasedValue(claim, frame);
  if (claim.kind == Claim::Kind::kCellIsLocal && aliased.is_uninit()) return subject->is_null();
  return Identical(*subject, aliased);
}

absl::string_view GetClaimKind(const Claim& claim, Op producer) {
  if (!IsAboutType(claim)) return claim.is_about_cell() ? "equal-cell" : "equal-locals";
  static constexpr OpSet kConstantReads{Op::kCnsE, Op::kClsCns, Op::kClsCnsL, Op::kClsCnsD};
  return claim.is_about_cell() && kConstantReads.contains(producer) ? "constant-type" : "type";
}

// Of what a call gives, as far as its RetC or RetM shows it.
TypeMismatch FindReturnMismatch(opt::Type type, const Func& func, const Instr& instr,
                                const FrameView& frame) {
  if (func.flags.has(FuncFlag::kGenerator)) return TypeMismatch::kNone;
  if (instr.op() == Op::kRetC && func.flags.has(FuncFlag::kAsync)) {
    if (!type.has(opt::Detail::kAwaitable)) return TypeMismatch::kNone;
    return opt::FindTypeMismatch(type.awaited(), frame.stack.back(), frame.late_bound);
  }
  if (instr.op() != Op::kRetM)
    return opt::FindTypeMismatch(type, frame.stack.back(), frame.late_bound);
  if (!type.has(opt::Detail::kElements) || type.elements().form != opt::Elements::Form::kTuple) {
    return type.Could(opt::kFilledVec) ? TypeMismatch::kNone : TypeMismatch::kOther;
  }
  const absl::Span<const opt::Type> parts = type.elements().values;
  const absl::Span<const Value> results = frame.stack.last(instr.count());
  TypeMismatch mismatch =
      parts.size() == results.size() ? TypeMismatch::kNone : TypeMismatch::kOther;
  for (size_t i = 0; i < parts.size() && mismatch == TypeMismatch::kNone; ++i) {
    mismatch = opt::FindTypeMismatch(parts[i], results[i], frame.late_bound);
  }
  return mismatch;
}

}  // namespace

void ClaimChecker::Reset(const Program& program, const opt::Claims& claims, bool is_checking) {
  ExecutionMonitor::Reset(program);
  program_ = &program;
  claims_ = &claims;
  is_checking_ = is_checking;
}

bool ClaimChecker::BeforeInstr(const FrameView& frame, InstrIndex index) {
  const uint32_t visit = GetVisitCount({frame.func, index})++;
  if (is_checking_ && IsSampled(visit)) CheckSite(frame, index);
  return true;
}

bool ClaimChecker::Threw(const FrameView& frame, InstrIndex index) {
  if (is_checking_ && claims_->of(frame.func).sites[index].cannot_throw) {
    RefuteInstr({frame.func, index}, "cannot-throw", "the instruction cannot throw, but it threw",
                {"threw"});
  }
  return true;
}

void ClaimChecker::CheckedReturnValue(const FrameView& frame, InstrIndex index) {
  if (is_checking_ && IsSampled(GetVisitCount({frame.func, index}) - 1)) CheckReturn(frame, index);
}

void ClaimChecker::HadEffect(FuncIndex func, InstrIndex index, absl::string_view effect) {
  if (!is_checking_) return;
  const opt::FuncClaims& claims = claims_->of(func);
  if (!claims.sites[index].effect_free && !claims.effect_free) return;
  RefuteInstr({func, index}, "effect-free",
              absl::StrCat(claims.effect_free ? "the function" : "the instruction",
                           " has no effects, but it ", effect),
              {"effect"});
}

void ClaimChecker::WroteProperty(FuncIndex func, InstrIndex index, const PropertyView& property) {
  if (!is_checking_ || !IsSampled(GetVisitCount({func, index}) - 1)) return;
  const opt::PropertyClaim* claim = claims_->FindProperty(property.declared_in, property.name);
  if (claim == nullptr) return;
  const TypeMismatch mismatch = opt::FindTypeMismatch(claim->type, property.value, property.holder);
  if (mismatch == TypeMismatch::kNone) return;
  RefuteInstr({func, index}, "property-type",
              absl::StrCat(program_->pool->text(property.declared_in.name), "::$",
                           property.name.view(), " is always ", opt::ToString(claim->type),
                           ", but it became ", DescribeValue(property.value)),
              Symptom::Classify(property.value, mismatch));
}

void ClaimChecker::AddCoverage(Coverage& coverage) const {
  AddInstructionFeatures(coverage, [this](CodeSite site) {
    return claims_->of(site.func).sites[site.instr].operands;
  });
}

bool ClaimChecker::WasExecuted(const Rewrite& rewrite) const {
  // Any run of a function tests the removal of its dead code.
  const bool is_dead =
      rewrite.origin != kNoInstr && !claims_->of(rewrite.func).sites[rewrite.origin].reachable;
  return is_dead ? WasEntered(rewrite.func) : ExecutionMonitor::WasExecuted(rewrite);
}

void ClaimChecker::CheckSite(const FrameView& frame, InstrIndex index) {
  const opt::FuncClaims& claims = claims_->of(frame.func);
  if (!claims.sites[index].reachable) return RefuteSite(frame, index, nullptr);
  for (const Claim& claim : claims.before(index)) {
    if (!Holds(claim, frame)) return RefuteSite(frame, index, &claim);
  }
  // The return type describes only the values that pass the instruction's check.
  const Instr& instr = GetInstr({frame.func, index});
  if (instr.info().is(OpInfo::kReturn) && !instr.checks_return_value()) CheckReturn(frame, index);
}

void ClaimChecker::CheckReturn(const FrameView& frame, InstrIndex index) {
  const opt::Type type = claims_->of(frame.func).returned;
  const TypeMismatch mismatch =
      FindReturnMismatch(type, GetFunc(frame.func), GetInstr({frame.func, index}), frame);
  if (mismatch == TypeMismatch::kNone) return;
  std::vector<std::string> values;
  for (const Value& value : frame.stack) values.push_back(DescribeValue(value));
  RefuteInstr({frame.func, index}, "return-type",
              absl::StrCat("the function returns ", opt::ToString(type), ", but it returned ",
                           absl::StrJoin(values, " and ")),
              Symptom::Classify(frame.stack.back(), mismatch));
}

[[gnu::cold]] void ClaimChecker::RefuteSite(const FrameView& frame, InstrIndex index,
                                            const Claim* claim) {
  const Func& func = GetFunc(frame.func);
  const CodeSite site{frame.func, index};
  const absl::Span<const Claim> results = frame.previous + 1 == index && index != 0
                                              ? claims_->of(site.func).results_of(frame.previous)
                                              : absl::Span<const Claim>();
  const bool results_hold =
      std::ranges::all_of(results, [&](const Claim& result) { return Holds(result, frame); });
  const std::string origin =
      claims_->OriginOf(frame.func, func, index, frame.previous, claim, results_hold);
  const bool follows =
      frame.previous == kNoInstr && !claims_->of(site.func).sites[index].starts_block;
  const InstrIndex blamed = follows                      ? index - 1
                            : frame.previous != kNoInstr ? frame.previous
                                                         : index;
  if (claim == nullptr) {
    return Refute(site, blamed, "unreachable", origin, "it is unreachable, but it ran", {"ran"});
  }
  const Value* subject = GetSubject(*claim, frame);
  std::string actual =
      absl::StrCat("it is ", subject != nullptr ? DescribeValue(*subject) : "not there");
  Symptom symptom = {"unequal"};
  if (subject != nullptr && IsAboutType(*claim)) {
    symptom =
        Symptom::Classify(*subject, opt::FindTypeMismatch(claim->type, *subject, frame.late_bound));
  } else if (subject != nullptr) {
    absl::StrAppend(&actual, " and not ", DescribeValue(GetAliasedValue(*claim, frame)));
  }
  Refute(site, blamed, GetClaimKind(*claim, func.code[blamed].op()), origin,
         absl::StrCat(opt::ToString(*program_->pool, func, *claim), ", but ", actual), symptom);
}

[[gnu::cold]] void ClaimChecker::RefuteInstr(CodeSite site, absl::string_view kind,
                                             absl::string_view contradiction, Symptom symptom) {
  Refute(site, site.instr, kind, NameOf(GetInstr(site).op()), contradiction, symptom);
}

[[gnu::cold]] void ClaimChecker::Refute(CodeSite site, InstrIndex blamed, absl::string_view kind,
                                        absl::string_view origin, absl::string_view contradiction,
                                        Symptom symptom) {
  is_checking_ = false;
  std::string explanation =
      absl::StrCat("A false claim at ", DescribeLocation(*program_, site.func, site.instr),
                   ".\n  The analysis says that ", contradiction, ".");
  if (!symptom.remark.empty()) absl::StrAppend(&explanation, " ", symptom.remark);
  if (blamed != site.instr) {
    absl::StrAppend(&explanation, "\n  It became false in ",
                    DescribeLocation(*program_, site.func, blamed), ".");
  }
  false_claim_ = {.signature = {SignatureKind::kClaim, std::string(origin), std::string(kind)},
                  .explanation = explanation,
                  .culprit = std::string(origin),
                  .symptom = std::string(symptom.name),
                  .site = CodeSite{site.func, blamed}};
}

}  // namespace hhfuzz
