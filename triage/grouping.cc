#include "triage/grouping.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "oracle/findings/violation.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kType = "type";
constexpr absl::string_view kBranch = "branch";

// This many unrelated opcodes do not each make the same mistake: the lattice that they share does.
constexpr size_t kMinFamiliesOfLatticeBug = 5;

// Of a false claim, or of a blamed rule or rewrite. Both are empty for any other finding.
struct Traits {
  std::string kind;  // Of the claim or the difference.
  std::string family;
};

// Opcodes with one family differ only in how they name their operands, or in the operator.
std::string GetOpcodeFamily(absl::string_view origin, absl::string_view kind) {
  for (const char* prefix : {"FCall", "throw-from-FCall", "Verify", "NewObj", "ClsCns"}) {
    if (absl::StartsWith(origin, prefix)) return prefix;
  }
  // Every test narrows through the same code, but decides its branch by itself.
  if (kind != "unreachable" && absl::StartsWith(origin, "branch-on-")) return std::string(kBranch);
  const auto is_one_of = [&](std::initializer_list<absl::string_view> names) {
    return std::ranges::contains(names, origin);
  };
  // What an awaitable holds is first seen here, but was inferred at a call.
  if (is_one_of({"Await", "WHResult"})) return "FCall";
  if (is_one_of({"Same", "NSame"})) return "Same";
  if (is_one_of({"Eq", "Neq"})) return "Eq";
  if (is_one_of({"This", "BareThis"})) return "This";
  if (is_one_of({"Lt", "Lte", "Gt", "Gte", "Cmp"})) return "Cmp";
  if (is_one_of({"Idx", "ArrayIdx", "AKExists", "QueryM"})) return "QueryM";
  if (is_one_of({"CastInt", "CastDouble"})) return "CastInt";
  // Each of these has its own way to a type, but they share the rest.
  if (kind != kType && is_one_of({"Dim", "SetM", "SetOpM", "IncDecM", "UnsetM", "SetRangeM", "SetS",
                                  "SetOpS", "IncDecS"})) {
    return "SetM";
  }
  return std::string(origin);
}

Traits GetTraits(const Signature& signature) {
  // Rules whose names start alike are the cases of one piece of code.
  if (signature.kind == SignatureKind::kRule) {
    return {signature.detail, signature.origin.substr(0, signature.origin.find('-'))};
  }
  // Of an external optimizer, nothing says that two opcodes share a rule.
  if (signature.kind == SignatureKind::kOptimizer) return {.family = signature.detail};
  if (signature.kind != SignatureKind::kClaim) return {};
  const std::string kind =
      signature.detail == "return-type" ? std::string(kType) : signature.detail;
  return {kind, GetOpcodeFamily(signature.origin, kind)};
}

bool IsLatticeSymptom(absl::string_view symptom) {
  return symptom == kZeroSignSymptom || symptom == kStaticnessSymptom ||
         symptom == kLateBindingSymptom;
}

bool HaveSameCulprit(const Finding& a, const Finding& b) {
  return !a.culprit.empty() && a.culprit == b.culprit;
}

bool HaveSameSymptom(const Finding& a, const Finding& b) {
  return !a.symptom.empty() && a.symptom == b.symptom &&
         (GetTraits(a.signature).kind == GetTraits(b.signature).kind || HaveSameCulprit(a, b));
}

bool AreSimilar(const Finding& a, const Finding& b) {
  const auto count = [&](SignatureKind kind) {
    return (a.signature.kind == kind) + (b.signature.kind == kind);
  };
  if (HaveSameCulprit(a, b) &&
      (count(SignatureKind::kRule) == 2 || count(SignatureKind::kNonMonotone) == 1))
    return true;
  return HaveSameSymptom(a, b) && GetTraits(a.signature).family == GetTraits(b.signature).family;
}

// Empty unless the symptom of `finding` shows at enough unrelated opcodes.
std::vector<Signature> FindLatticeBug(const Finding& finding, absl::Span<const Finding> others) {
  // A test has rules of its own for what it may conclude from equality.
  const auto is_member = [&](const Finding& other) {
    return other.symptom == finding.symptom && GetTraits(other.signature).family != kBranch;
  };
  if (!IsLatticeSymptom(finding.symptom) || !is_member(finding)) return {};
  std::vector<Signature> signatures;
  std::set<std::string> families = {GetTraits(finding.signature).family};
  for (const Finding& other : others) {
    if (!is_member(other) || other.signature == finding.signature) continue;
    signatures.push_back(other.signature);
    families.insert(GetTraits(other.signature).family);
  }
  if (families.size() < kMinFamiliesOfLatticeBug) signatures.clear();
  return signatures;
}

}  // namespace

std::vector<Signature> FindSimilar(const Finding& finding, absl::Span<const Finding> others) {
  std::vector<Signature> signatures = FindLatticeBug(finding, others);
  if (!signatures.empty()) return signatures;
  // Only one, so that a finding does not join two groups.
  const auto* similar = std::ranges::find_if(others, [&](const Finding& other) {
    return other.signature != finding.signature && AreSimilar(finding, other);
  });
  if (similar != others.end()) signatures.push_back(similar->signature);
  return signatures;
}

bool IsSimilarVariant(const Finding& reduced, const Finding& variant) {
  if (reduced.symptom != variant.symptom &&
      (IsLatticeSymptom(reduced.symptom) || IsLatticeSymptom(variant.symptom))) {
    return false;
  }
  return AreSimilar(reduced, variant) ||
         (variant.instructions <= reduced.instructions &&
          (HaveSameCulprit(reduced, variant) || HaveSameSymptom(reduced, variant)));
}

}  // namespace hhfuzz
