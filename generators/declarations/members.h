#pragma once

// Properties and globals. Each is declared on first use.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns an existing or new property or constant of `cls` that has `expected_type` and is
// accessible from `b.scope`, or null if none is possible.
const Member* ChooseMember(Builder& b, Member::Kind kind, ClassIndex cls, Type expected_type);
// Returns null if no property can have `expected_type`.
const Member* DeclareProperty(Builder& b, Member::Kind kind, ClassIndex owner, Attr visibility,
                              Type expected_type);
// Returns a global variable of `expected_type`, or null. Declares one, initially unset, only if
// `may_declare` is true.
const Member* ChooseGlobal(Builder& b, Type expected_type, bool may_declare);

// Returns a visibility for a new member of `owner` that is accessible from `b.scope`, except after
// an injected fatal error.
Attr ChooseVisibility(Builder& b, ClassIndex owner);
// Returns `cls` or an ancestor, preferring `b.scope.cls`.
ClassIndex ChooseOwner(Builder& b, ClassIndex cls);

inline const Member& RegisterMember(GeneratorState& state, const Member& member) {
  return state.members[state.members.Add(member)];
}

// Returns a recent member of `kind` and `expected_type` that satisfies `predicate`, or null.
template <typename Predicate>
const Member* FindMember(GeneratorState& state, Member::Kind kind, Type expected_type,
                         Predicate predicate) {
  const uint32_t index = ChooseRecent(state.random, state.members, [&](const Member& member) {
    return member.kind == kind && state.IsSubtype(member.type, expected_type) && predicate(member);
  });
  return index != 0 ? &state.members[index] : nullptr;
}

}  // namespace hhfuzz::gen
