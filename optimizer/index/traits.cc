// Which classes the code of a trait runs as.
//
// HHBBC copies a trait's methods into its users. Here a method keeps its one body. If the trait has
// one user, an instance method is analysed as that class's. Otherwise it is analysed for all of
// them at once, and again as one user's for a call that is known to go through that user.

#include <algorithm>

#include "optimizer/index/index.h"

namespace hhfuzz::opt {
namespace {

int64_t CountMembers(const Class& decl) {
  return static_cast<int64_t>(decl.methods.size() + decl.properties.size() + decl.constants.size());
}

}  // namespace

void Index::FindTraitUsers() {
  knows_all_members_ = true;
  // Each user of a trait gets entries of its own, which must not multiply without bound.
  int64_t remaining_imports = 4096;
  for (const ClassInfo* cls : hierarchy_.preorder())
    remaining_imports += 16 * (1 + CountMembers(*cls->decl));
  for (const ClassInfo* cls : hierarchy_.preorder()) {
    if (cls->decl->traits.empty()) continue;
    knows_all_members_ = hierarchy_.CollectTraits(*cls, true, traits_);
    for (const ClassInfo* trait : traits_) remaining_imports -= CountMembers(*trait->decl);
    knows_all_members_ = knows_all_members_ && remaining_imports >= 0;
    if (!knows_all_members_) return;
    GetMembers(*cls).traits = arena_.Copy<const ClassInfo*>(traits_);
    for (const ClassInfo* trait : traits_) {
      if (!cls->is_trait && trait->is_library == cls->is_library) GetMembers(*trait).users.Add(cls);
    }
  }
}

// A static method can also be called on the trait itself, and the program may use the library's.
Scope Index::GetMethodScope(const ClassInfo& cls, const Func& method) const {
  // Each subclass runs its own copy of 86linit.
  if (cls.is_closure || (!cls.is_leaf && pool_->text(method.name) == "86linit"))
    return {.is_known = false};
  if (!cls.is_trait) return {&cls};
  const auto users = GetTraitUsers(cls).members();
  if (knows_all_members_ && !cls.is_library && users.size() == 1 &&
      !method.attrs.has(Attr::kStatic)) {
    return {users[0]};
  }
  return {.is_known = false, .trait = &cls};
}

// Whether every write to the class's private properties reaches StorePrivateProperty().
bool Index::TracksAllWrites(const ClassInfo& cls) {
  if (cls.is_library || cls.is_trait) return false;
  const auto traits = GetMembers(cls).traits;
  return (knows_all_members_ || cls.decl->traits.empty()) &&
         std::ranges::all_of(traits, [this](const ClassInfo* trait) {
           return !trait->is_library && GetTraitUsers(*trait).is_complete;
         });
}

}  // namespace hhfuzz::opt
