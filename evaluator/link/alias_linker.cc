#include "evaluator/link/alias_linker.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "evaluator/link/func_linker.h"

namespace hhfuzz::eval {
namespace {

using Test = HintMeaning::Test;

// HHVM's Eval.MaxCaseTypeVariants.
constexpr size_t kMaxClassVariants = 48;

void AddTestedMember(const HintMeaning& member, LinkedAlias& alias) {
  if (member.test == Test::kUnion) {
    for (const HintMeaning& nested : member.alias->tested_members) AddTestedMember(nested, alias);
  } else if (member.test != Test::kNone && !std::ranges::contains(alias.tested_members, member)) {
    alias.tested_members.push_back(member);
  }
}

LinkFailure LinkUnion(const Definitions& definitions, LinkedAlias& alias) {
  const Pool& pool = definitions.pool();
  std::vector<LinkedHint> members = {LinkHint(pool, alias.decl->hint)};
  for (const TypeHint& hint : alias.decl->alternatives) members.push_back(LinkHint(pool, hint));
  const auto is_mixed = [](const LinkedHint& member) { return member.meaning.kinds == kAllKinds; };
  if (definitions.options().treat_case_types_as_mixed || std::ranges::any_of(members, is_mixed)) {
    return std::nullopt;
  }

  std::vector<absl::string_view> declared_names;
  bool is_complete = true;
  KindSet kinds = 0;
  for (const LinkedHint& member : members) {
    if (member.meaning.test == Test::kUnresolved) declared_names.push_back(member.name->view());
    const HintMeaning meaning = definitions.Resolve(member);
    is_complete = is_complete && meaning.test != Test::kUnresolved;
    kinds |= meaning.kinds;
    AddTestedMember(meaning, alias);
  }
  if (declared_names.size() > kMaxClassVariants) {
    return absl::StrFormat("Case type '%s' exceeds allowed variants of %d (%d requested)",
                           pool.text(alias.decl->name), kMaxClassVariants, declared_names.size());
  }
  if (!is_complete) {
    std::ranges::sort(declared_names);
    return absl::StrCat("Unknown type or class ", absl::StrJoin(declared_names, "|"));
  }
  if (kinds != kAllKinds) alias.meaning = {.kinds = kinds, .test = Test::kUnion, .alias = &alias};
  return std::nullopt;
}

}  // namespace

LinkFailure LinkAlias(const Definitions& definitions, LinkedAlias& alias) {
  if (!alias.decl->alternatives.empty()) return LinkUnion(definitions, alias);
  const LinkedHint hint = LinkHint(definitions.pool(), alias.decl->hint);
  alias.meaning = definitions.Resolve(hint);
  if (alias.meaning.test != Test::kUnresolved) return std::nullopt;
  return absl::StrCat("Unknown type or class ", hint.name->view());
}

}  // namespace hhfuzz::eval
