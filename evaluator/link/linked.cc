#include "evaluator/link/linked.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace hhfuzz::eval {

const Param* LinkedFunc::FindNamedParam(StringId param_name) const {
  for (uint32_t i = 0; i < named_params; ++i) {
    if (decl->local_names[i] == param_name) return &decl->params[i];
  }
  return nullptr;
}

std::string LinkedFunc::FullName() const {
  if (cls == nullptr || is(FuncFlag::kClosureBody)) return std::string(name->view());
  return absl::StrCat(cls->name->view(), "::", name->view());
}

bool LinkedClass::IsSubtypeOf(const LinkedClass& other) const {
  if (this == &other) return true;
  if (other.is(Attr::kInterface)) {
    return std::ranges::contains(all_interfaces, &other);
  }
  const LinkedClass* ancestor = this;
  while (ancestor->depth > other.depth) ancestor = ancestor->super();
  return ancestor == &other;
}

}  // namespace hhfuzz::eval
