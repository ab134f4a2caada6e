#include "bytecode/verifier/context.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"

namespace hhfuzz::verifier {

uint32_t ClosureScopes::Root(uint32_t number) {
  while (nodes_[number].parent != number) {
    nodes_[number].parent = nodes_[nodes_[number].parent].parent;
    number = nodes_[number].parent;
  }
  return number;
}

bool ClosureScopes::Join(uint32_t closure, uint32_t creator) {
  uint32_t child = Root(closure);
  uint32_t root = Root(creator);
  if (child == root) return true;
  if (!nodes_[child].is_closure) std::swap(child, root);
  if (!nodes_[child].is_closure) return false;
  nodes_[child].parent = root;
  return true;
}

bool Context::Record(InstrIndex index, const char* rule,
                     std::initializer_list<absl::string_view> parts) {
  std::string message;
  if (cls != nullptr) absl::StrAppend(&message, pool.text(cls->name));
  const StringId member = func != nullptr ? func->name : declaration;
  if (member != StringId::kNone) {
    absl::StrAppend(&message, cls != nullptr ? "::" : "", pool.text(member));
  }
  if (!message.empty()) message = absl::StrCat("in ", message, ", ");
  if (index != kNoInstr) absl::StrAppend(&message, NameOf(func->code[index].op()), " ");
  absl::StrAppend(&message, absl::StrJoin(parts, ""));
  error = VerifyError{rule, std::move(message), unit, cls, func, index, declaration};
  return false;
}

bool IsClosure(const Pool& pool, const Class& cls) {
  return absl::EqualsIgnoreCase(pool.text(cls.parent), "Closure");
}

}  // namespace hhfuzz::verifier
