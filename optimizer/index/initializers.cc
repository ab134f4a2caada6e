// Recognizes the property initializers that a compiler writes:
//
//   CheckProp "p"; JmpNZ next; <a value>; InitProp "p" NonStatic; next: ...
//
// If a family of classes has only these, and none of its computed properties is declared twice,
// then CheckProp is always false, and each such property is set exactly once.

#include <algorithm>

#include "optimizer/cfg/graph.h"
#include "optimizer/index/index.h"

namespace hhfuzz::opt {
namespace {

// The limit for a whole family. It bounds the searches by name, here and in the rule for InitProp.
constexpr size_t kMaxProperties = 512;

bool IsComputed(const Property& property) {
  return property.initial.is_uninit() && !property.attrs.has(Attr::kLateInit);
}

bool IsInitializer(absl::string_view name) {
  return name == "86pinit" || name == "86sinit" || name == "86linit";
}

// Moves `at` past the code that sets `property`. False if the code there is anything else.
bool SkipInitialization(const Func& func, const Property& property, InstrIndex& at) {
  const std::vector<Instr>& code = func.code;
  const bool is_checked = at + 1 < code.size() && code[at].op() == Op::kCheckProp &&
                          code[at].name() == property.name && code[at + 1].op() == Op::kJmpNZ;
  const InstrIndex next = is_checked ? code[at + 1].label() : kNoInstr;
  for (at += is_checked ? 2 : 0; at < code.size(); ++at) {
    const Instr& instr = code[at];
    if (instr.op() == Op::kInitProp) {
      ++at;
      return instr.name() == property.name && (!is_checked || next == at);
    }
    if (instr.op() == Op::kCheckProp || instr.info().is(OpInfo::kTerminal) ||
        HasTargets(func, instr)) {
      break;
    }
  }
  return false;
}

bool IsPlain(const FuncInfo& initializer, bool is_static) {
  const Func& func = *initializer.decl;
  if (func.local_count != 0 || !func.handlers.empty() || initializer.has_special_entry ||
      initializer.has(Attr::kReadonlyReturn) || initializer.has_this() ||
      initializer.coeffects == Coeffects::kOther ||
      func.flags.has_any({FuncFlag::kAsync, FuncFlag::kGenerator})) {
    return false;
  }
  InstrIndex at = 0;
  for (const Property& property : initializer.cls->decl->properties) {
    if (!IsComputed(property) || property.attrs.has(Attr::kStatic) != is_static) continue;
    if (!SkipInitialization(func, property, at)) return false;
  }
  return at + 2 == func.code.size() && func.code[at].op() == Op::kNull &&
         func.code[at + 1].op() == Op::kRetC && !func.code[at + 1].checks_return_value();
}

bool RedeclaresComputed(absl::Span<const ClassInfo* const> family) {
  std::vector<std::pair<StringId, bool>> names;
  for (const ClassInfo* cls : family) {
    for (const Property& property : cls->decl->properties) {
      if (names.size() == kMaxProperties) return true;
      names.emplace_back(property.name, IsComputed(property));
    }
  }
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names, [](const auto& a, const auto& b) {
           return a.first == b.first && b.second;
         }) != names.end();
}

}  // namespace

bool Index::HasInitializer(const ClassInfo& cls) const {
  return std::ranges::any_of(cls.decl->methods, [this](const Func& method) {
    return IsInitializer(pool_->text(method.name));
  });
}

bool Index::HasPlainInitializers(const ClassInfo& cls) {
  if (cls.is_trait || cls.is_interface || cls.is_closure || !cls.decl->traits.empty()) return false;
  bool sets_instance = false;
  bool sets_static = false;
  for (const FuncInfo& method : GetMethods(cls)) {
    const absl::string_view name = pool_->text(method.decl->name);
    if (!IsInitializer(name)) continue;
    if (name == "86linit" || !IsPlain(method, name == "86sinit")) return false;
    // The runtime gives an initializer no coeffects.
    if (method.coeffects != Coeffects::kPure && !options_->coeffect_enforcement_levels.empty())
      return false;
    (name == "86sinit" ? sets_static : sets_instance) = true;
  }
  return std::ranges::all_of(cls.decl->properties, [&](const Property& property) {
    const bool is_static = property.attrs.has(Attr::kStatic);
    if (IsComputed(property)) {
      return (is_static ? sets_static : sets_instance) &&
             !property.attrs.has_any({Attr::kLsb, Attr::kSysInitialVal});
    }
    // The warning for a bad value would run a handler while the others are still unset.
    return !is_static || property.initial.is_uninit() || property.attrs.has(Attr::kSysInitialVal) ||
           Resolve(property, cls, cls).AlwaysHolds(*context_, Type::Of(property.initial));
  });
}

void Index::FindPlainInitializers() {
  const auto has_computed = [](const ClassInfo* cls) {
    const std::vector<Property>& properties = cls->decl->properties;
    return !cls->is_closure && std::ranges::any_of(properties, IsComputed);
  };
  const absl::Span<ClassInfo* const> classes = hierarchy_.preorder();
  for (size_t at = 0; at < classes.size() && library_ != nullptr; at = classes[at]->last) {
    const ClassInfo& root = *classes[at];
    const absl::Span<const ClassInfo* const> family(&classes[at], root.last - root.first);
    if (std::ranges::none_of(family, has_computed) || RedeclaresComputed(family) ||
        !std::ranges::all_of(family,
                             [this](const ClassInfo* cls) { return HasPlainInitializers(*cls); })) {
      continue;
    }
    for (const ClassInfo* cls : family) {
      GetMembers(*cls).plain_root = &root;
      for (FuncInfo& method : GetMethods(*cls)) {
        method.is_plain_initializer = IsInitializer(pool_->text(method.decl->name));
      }
    }
  }
}

void Index::MarkInitializerSideEffects(const ClassInfo& cls) {
  const ClassInfo& root = *GetMembers(cls).plain_root;
  if (std::exchange(GetMembers(root).has_side_effects, true)) return;
  for (const ClassInfo* member : root.family) {
    for (PropInfo& property : GetProperties(*member)) {
      if (IsComputed(*property.decl)) StoreProperty(property, kUninit);
    }
  }
}

}  // namespace hhfuzz::opt
