#include "optimizer/index/hierarchy.h"

#include <algorithm>
#include <utility>

#include "bytecode/library/hhvm_names.h"

namespace hhfuzz::opt {
namespace {

// Past these, a class's interfaces or traits are not all followed, to keep the work linear.
constexpr size_t kMaxInterfaces = 48;
constexpr size_t kMaxTraits = 48;
constexpr size_t kMaxComparedConstants = 256;

bool AddOnce(std::vector<const ClassInfo*>& list, const ClassInfo* cls, size_t limit) {
  if (cls == nullptr || std::ranges::contains(list, cls)) return true;
  if (list.size() == limit) return false;
  list.push_back(cls);
  return true;
}

// A class with __toString implements these.
constexpr absl::string_view kStringInterfaces[] = {"StringishObject", "Stringish", "XHPChild"};

}  // namespace

const ClassInfo* Hierarchy::Find(const String& name) const {
  if (const ClassInfo* const* found = by_name_.Find(name)) return *found;
  return library_ != nullptr ? library_->Find(name) : nullptr;
}

const ClassInfo* Hierarchy::Find(absl::string_view name) const {
  if (const ClassInfo* const* found = by_name_.Find(name)) return *found;
  return library_ != nullptr ? library_->Find(name) : nullptr;
}

void Hierarchy::Build(const Semantics& semantics, const Pool& pool, absl::Span<const Unit> units,
                      const Hierarchy* library, const Faults& faults) {
  pool_ = &pool;
  library_ = library;
  to_string_ = pool.Find("__toString");
  arena_.Reset();
  Declare(semantics, units);
  FindParents(faults);
  NumberClasses();
  const absl::Span<const ClassInfo* const> all(preorder_.data(), preorder_.size());
  for (ClassInfo* cls : preorder_) {
    cls->family = cls->is_interface ? all : all.subspan(cls->first, cls->last - cls->first);
    CollectInterfaces(*cls);
  }
}

void Hierarchy::Declare(const Semantics& semantics, absl::Span<const Unit> units) {
  classes_.clear();
  by_name_.Clear();
  const bool is_library = library_ == nullptr;
  for (const Unit& unit : units) {
    for (const Class& decl : unit.classes) {
      const String& name = pool_->string(decl.name);
      classes_.push_back({.name = &name,
                          .name_id = decl.name,
                          .decl = &decl,
                          .unit = &unit,
                          .is_library = is_library,
                          .is_interface = decl.attrs.has(Attr::kInterface),
                          .is_trait = decl.attrs.has(Attr::kTrait)});
    }
  }
  for (ClassInfo& cls : classes_) {
    // A declaration with a builtin's name never takes effect.
    if (!is_library && IsBuiltinType(semantics, *cls.name)) continue;
    cls.previous_with_name = std::exchange(by_name_[*cls.name], &cls);
  }
}

bool Hierarchy::InheritsConstantTwice(const Class& decl, const Faults& faults) {
  if (decl.interfaces.size() < 2) return false;
  interfaces_.clear();
  AddInterfaces(decl);
  names_.clear();
  for (const ClassInfo* interface : interfaces_) {
    const std::vector<ClassConstant>& constants = interface->decl->constants;
    if (names_.size() + constants.size() > kMaxComparedConstants) break;
    for (const ClassConstant& constant : constants) {
      bool is_abstract = constant.is_abstract || !constant.value.has_value();
      if (HH_FAULT(faults, AbstractConstantKillsClass)) is_abstract = false;
      if (!is_abstract) names_.push_back(constant.name);
    }
  }
  std::ranges::sort(names_);
  return std::ranges::adjacent_find(names_) != names_.end();
}

void Hierarchy::FindParents(const Faults& faults) {
  for (ClassInfo& cls : classes_) {
    if (InheritsConstantTwice(*cls.decl, faults)) {
      if (by_name_.Find(*cls.name) != nullptr) by_name_[*cls.name] = nullptr;
      continue;
    }
    if (cls.decl->parent == StringId::kNone) continue;
    cls.parent = Find(pool_->string(cls.decl->parent));
    cls.is_closure =
        cls.parent != nullptr && cls.parent->is_library && cls.parent->name->view() == "Closure";
  }
}

void Hierarchy::NumberClasses() {
  const auto own_parent = [this](const ClassInfo& cls) {
    const bool is_own = cls.parent != nullptr && cls.parent->is_library == cls.is_library;
    return is_own ? &classes_[GetClassIndex(*cls.parent)] : nullptr;
  };
  links_.assign(classes_.size(), {});
  for (ClassInfo& cls : classes_) {
    if (const ClassInfo* parent = own_parent(cls)) {
      links_[GetClassIndex(cls)].next_sibling =
          std::exchange(links_[GetClassIndex(*parent)].first_child, &cls);
    }
  }
  preorder_.clear();
  const auto enter = [this](ClassInfo& cls) {
    cls.first = static_cast<uint32_t>(preorder_.size());
    preorder_.push_back(&cls);
    const ClassInfo* inherited = cls.parent != nullptr ? cls.parent->library_base : nullptr;
    cls.library_base = cls.is_library ? &cls : inherited;
  };
  for (ClassInfo& root : classes_) {
    if (own_parent(root) != nullptr) continue;
    enter(root);
    for (ClassInfo* at = &root; at != nullptr;) {
      if (ClassInfo*& child = links_[GetClassIndex(*at)].first_child; child != nullptr) {
        at = std::exchange(child, links_[GetClassIndex(*child)].next_sibling);
        enter(*at);
        continue;
      }
      at->last = static_cast<uint32_t>(preorder_.size());
      at->is_leaf = at->last == at->first + 1 && !at->is_interface && !at->is_trait &&
                    (!at->is_library || at->decl->attrs.has(Attr::kFinal));
      at = own_parent(*at);
    }
  }
  // A class that is not reachable from a root is in an inheritance cycle, or descends from one.
  for (ClassInfo& cls : classes_) {
    if (cls.last != 0) continue;
    cls.parent = nullptr;
    enter(cls);
    cls.last = cls.first + 1;
  }
}

bool Hierarchy::CollectTraits(const ClassInfo& cls, bool for_members,
                              std::vector<const ClassInfo*>& traits) const {
  traits.clear();
  for (size_t done = 0; done <= traits.size(); ++done) {
    const Class& user = *(done == 0 ? cls : *traits[done - 1]).decl;
    if (for_members && user.attrs.has(Attr::kNoExpandTrait)) continue;
    for (const StringId name : user.traits) {
      if (!AddOnce(traits, Find(pool_->string(name)), kMaxTraits)) return false;
    }
  }
  return true;
}

bool Hierarchy::DeclaresToString(const Class& decl) const {
  return std::ranges::any_of(decl.methods,
                             [this](const Func& method) { return method.name == to_string_; });
}

bool Hierarchy::AddInterfaces(const Class& source) {
  if (DeclaresToString(source)) {
    for (const absl::string_view name : kStringInterfaces) {
      if (!AddOnce(interfaces_, Find(name), kMaxInterfaces)) return false;
    }
  }
  const std::vector<StringId>& names = source.interfaces;
  return std::ranges::all_of(names, [this](StringId name) {
    return AddOnce(interfaces_, Find(pool_->string(name)), kMaxInterfaces);
  });
}

void Hierarchy::CollectInterfaces(ClassInfo& cls) {
  if (cls.parent != nullptr) {
    cls.interfaces = cls.parent->interfaces;
    cls.knows_all_interfaces = cls.parent->knows_all_interfaces;
  }
  if (cls.decl->interfaces.empty() && cls.decl->traits.empty() && !DeclaresToString(*cls.decl))
    return;
  interfaces_.assign(cls.interfaces.begin(), cls.interfaces.end());
  bool complete = CollectTraits(cls, false, traits_) && AddInterfaces(*cls.decl);
  for (const ClassInfo* trait : traits_) complete = complete && AddInterfaces(*trait->decl);
  for (size_t i = cls.interfaces.size(); complete && i < interfaces_.size(); ++i) {
    complete = AddInterfaces(*interfaces_[i]->decl);
  }
  cls.knows_all_interfaces = cls.knows_all_interfaces && complete;
  if (interfaces_.size() > cls.interfaces.size()) {
    cls.interfaces = arena_.Copy<const ClassInfo*>(interfaces_);
  }
}

}  // namespace hhfuzz::opt
