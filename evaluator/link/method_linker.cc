// A class's methods: its own, its traits', and the rules for overriding and implementing.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bytecode/ir/optional_param.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/link/class_linker.h"
#include "evaluator/link/func_linker.h"

namespace hhfuzz::eval {
namespace {

std::string StillAbstract(const LinkedClass& cls, const String& method) {
  return absl::StrFormat(
      "Class %s contains abstract method (%s) and must therefore be declared abstract or "
      "implement the remaining methods",
      cls.name->view(), method.view());
}

// HHVM names a method with its class only once it has been added to one.
std::string NameWhileLinking(const LinkedFunc& method) {
  const bool is_added = method.is_from_trait || method.owner()->FindMethod(*method.name) == &method;
  return is_added ? method.FullName() : std::string(method.name->view());
}

uint32_t CountPositionalParams(const LinkedFunc& func) {
  return func.fixed_params - func.named_params;
}

LinkFailure CheckInOutAgreement(absl::string_view kind, const LinkedFunc& method,
                                const LinkedFunc& inherited) {
  if (inherited.is(Attr::kPrivate)) return std::nullopt;
  const uint32_t own_count = CountPositionalParams(method);
  const uint32_t inherited_count = CountPositionalParams(inherited);
  for (uint32_t i = 0; i < std::max(own_count, inherited_count); ++i) {
    const bool is_inout = method.takes_inout(method.named_params + i);
    if (is_inout == inherited.takes_inout(inherited.named_params + i)) continue;
    if (is_inout) {
      return absl::StrFormat(
          "Parameter %d on function %s was declared inout but is not declared %son %s function %s",
          i + 1, NameWhileLinking(method), i >= inherited_count ? "" : "inout ", kind,
          inherited.FullName());
    }
    return absl::StrFormat(
        "Parameter %d on function %s was not declared %sbut is declared inout on %s function %s",
        i + 1, NameWhileLinking(method), i >= own_count ? "" : "inout ", kind,
        inherited.FullName());
  }
  return std::nullopt;
}

bool RequiresNamedParam(const Pool& pool, const LinkedFunc& func, StringId name) {
  const Param* param = func.FindNamedParam(name);
  return param != nullptr && IsRequiredParam(pool, *param);
}

// Unlike LinkedFunc::required_params, this omits the parameters that are marked `optional`.
uint32_t CountRequiredPositionalParams(const Pool& pool, const LinkedFunc& func) {
  uint32_t end = func.required_params;
  while (end > func.named_params && !IsRequiredParam(pool, func.decl->params[end - 1])) --end;
  return end - func.named_params;
}

bool AcceptsNamedArguments(const Pool& pool, const LinkedFunc& method,
                           const LinkedFunc& prototype) {
  for (uint32_t i = 0; i < method.named_params; ++i) {
    const StringId name = method.decl->local_names[i];
    if (RequiresNamedParam(pool, method, name) && !RequiresNamedParam(pool, prototype, name))
      return false;
  }
  if (method.is(Attr::kVariadicNamedParam)) return true;
  for (uint32_t i = 0; i < prototype.named_params; ++i) {
    if (method.FindNamedParam(prototype.decl->local_names[i]) == nullptr) return false;
  }
  return !prototype.is(Attr::kVariadicNamedParam);
}

bool AcceptsPositionalArguments(const Definitions& definitions, const LinkedFunc& method,
                                const LinkedFunc& prototype) {
  const bool is_variadic = method.decl->is_variadic();
  if (prototype.decl->is_variadic() && !is_variadic) return false;
  if (CountRequiredPositionalParams(definitions.pool(), method) >
      CountRequiredPositionalParams(definitions.pool(), prototype))
    return false;
  return CountPositionalParams(method) >= CountPositionalParams(prototype) ||
         (is_variadic && definitions.semantics().variadic_method_implements_any_arity);
}

// `method` must accept every argument list that `prototype` accepts.
LinkFailure CheckSignature(const Definitions& definitions, const LinkedClass& cls,
                           const LinkedFunc& method, const LinkedFunc& prototype) {
  if (!prototype.is(Attr::kSplatParam) &&
      !(AcceptsPositionalArguments(definitions, method, prototype) &&
        AcceptsNamedArguments(definitions.pool(), method, prototype))) {
    const absl::string_view name = prototype.name->view();
    return absl::StrFormat("Declaration of %s::%s() must be compatible with that of %s::%s()",
                           cls.name->view(), name, prototype.cls->name->view(), name);
  }
  return CheckInOutAgreement(prototype.is(Attr::kAbstract) ? "abstract" : "interface", method,
                             prototype);
}

LinkFailure CheckOverride(const Definitions& definitions, const LinkedClass& cls,
                          const LinkedFunc& method, const LinkedFunc& inherited) {
  if (IsGeneratedName(*method.name)) return std::nullopt;
  const absl::string_view name = cls.name->view();
  const absl::string_view parent = cls.parent->name->view();
  if (inherited.is(Attr::kFinal) && !cls.is_mock) {
    return absl::StrFormat("Cannot override final method %s::%s()", parent, inherited.name->view());
  }
  if (definitions.semantics().non_async_override_raises_notice && inherited.is(FuncFlag::kAsync) &&
      !method.is(FuncFlag::kAsync) && !cls.unit->error) {
    cls.unit->notices.push_back(
        {absl::StrFormat("Cannot override async method %s with non-async method in class %s",
                         inherited.FullName(), name),
         cls.decl->lines.first});
  }
  if (method.is(Attr::kAbstract) && !inherited.is(Attr::kAbstract)) {
    return absl::StrFormat("Cannot re-declare non-abstract method %s::%s() abstract in class %s",
                           parent, inherited.name->view(), name);
  }
  if (GetVisibilityRank(method.decl->attrs) > GetVisibilityRank(inherited.decl->attrs)) {
    return absl::StrFormat(
        "Access level to %s::%s() must be %s (as in class %s) or weaker", name, method.name->view(),
        GetVisibilityModifiers(definitions.semantics(), inherited.decl->attrs), parent);
  }
  if (method.is(Attr::kStatic) != inherited.is(Attr::kStatic)) {
    return absl::StrFormat("Cannot change %sstatic method %s::%s() to %sstatic in %s",
                           inherited.is(Attr::kStatic) ? "" : "non-", inherited.base->name->view(),
                           method.name->view(), method.is(Attr::kStatic) ? "" : "non-", name);
  }
  const LinkedFunc& first = *inherited.base->FindMethod(*method.name);
  if (!method.is(Attr::kAbstract) && first.is(Attr::kAbstract)) {
    return CheckSignature(definitions, cls, method, first);
  }
  return CheckInOutAgreement("parent", method, inherited);
}

LinkFailure AddMethod(const Definitions& definitions, LinkedClass& cls, LinkedFunc& method) {
  if (const LinkedFunc* inherited = cls.super() ? cls.super()->FindMethod(*method.name) : nullptr) {
    if (method.is_from_trait && method.is(Attr::kAbstract)) return std::nullopt;
    if (LinkFailure failure = CheckOverride(definitions, cls, method, *inherited)) return failure;
    if (!inherited->is(Attr::kPrivate) && !method.is(Attr::kPrivate)) method.base = inherited->base;
    method.has_private_ancestor = inherited->has_private_ancestor || inherited->is(Attr::kPrivate);
    auto& abstract = cls.abstract_methods;
    abstract.erase(std::remove(abstract.begin(), abstract.end(), inherited), abstract.end());
  }
  if (method.is(Attr::kAbstract)) cls.abstract_methods.push_back(&method);
  if (method.is(FuncFlag::kMemoizeWrapper) && !method.is(Attr::kStatic)) cls.has_memo_slot = true;
  cls.methods.push_back(&method);
  cls.methods_by_name[*method.name] = &method;
  return std::nullopt;
}

LinkedFunc& CopyInto(Definitions& definitions, const LinkedClass& cls, const LinkedFunc& method) {
  LinkedFunc& copy = definitions.CopyFunc(method);
  copy.cls = copy.base = &cls;
  copy.has_private_ancestor = false;
  copy.is_from_trait = true;
  return copy;
}

bool AllowsDiamonds(const Definitions& definitions, const LinkedClass& cls) {
  return definitions.semantics().trait_diamonds_are_allowed &&
         FindUserAttribute(definitions.pool(), cls.decl->user_attributes,
                           "__EnableMethodTraitDiamond") != nullptr;
}

LinkFailure ImportTraitMethods(Definitions& definitions, LinkedClass& cls) {
  std::vector<const String*> order;
  NameMap<std::vector<const LinkedFunc*>, NameCase::kSignificant> candidates_by_name;
  for (const LinkedClass* trait : cls.traits) {
    for (const LinkedFunc* method : trait->methods) {
      if (IsGeneratedName(*method->name) || cls.methods_by_name.Find(*method->name)) continue;
      std::vector<const LinkedFunc*>& candidates = candidates_by_name[*method->name];
      if (candidates.empty()) order.push_back(method->name);
      // Any other method takes precedence over an abstract one.
      if (!candidates.empty() && method->is(Attr::kAbstract)) continue;
      if (!candidates.empty() && candidates.front()->is(Attr::kAbstract)) candidates.clear();
      candidates.push_back(method);
    }
  }
  for (const String* name : order) {
    const std::vector<const LinkedFunc*>& candidates = candidates_by_name[*name];
    const auto is_first = [&](const LinkedFunc* method) {
      return method->decl == candidates.front()->decl;
    };
    if (candidates.size() == 1 ||
        (AllowsDiamonds(definitions, cls) && std::ranges::all_of(candidates, is_first)))
      continue;
    const auto trait_name = [](std::string* out, const LinkedFunc* method) {
      absl::StrAppend(out, method->cls->name->view());
    };
    return absl::StrFormat("Method '%s' declared in multiple traits (%s)", name->view(),
                           absl::StrJoin(candidates, ", ", trait_name));
  }
  for (const String* name : order) {
    LinkedFunc& copy = CopyInto(definitions, cls, *candidates_by_name[*name].front());
    if (LinkFailure failure = AddMethod(definitions, cls, copy)) return failure;
  }
  return std::nullopt;
}

using Initializers = ShortList<const LinkedFunc*> LinkedClass::*;

Initializers InitializersNamed(absl::string_view name) {
  if (name == "86pinit") return &LinkedClass::property_initializers;
  if (name == "86sinit") return &LinkedClass::static_initializers;
  if (name == "86linit") return &LinkedClass::lsb_initializers;
  return nullptr;
}

void InheritInitializers(Definitions& definitions, LinkedClass& cls) {
  const auto copy_all = [&](const LinkedClass& from, Initializers list) {
    for (const LinkedFunc* func : from.*list) {
      (cls.*list).push_back(&CopyInto(definitions, cls, *func));
    }
  };
  if (const LinkedClass* parent = cls.super()) {
    cls.property_initializers = parent->property_initializers;
    copy_all(*parent, &LinkedClass::lsb_initializers);
  }
  for (const LinkedClass* trait : cls.traits) {
    copy_all(*trait, &LinkedClass::property_initializers);
    copy_all(*trait, &LinkedClass::static_initializers);
    copy_all(*trait, &LinkedClass::lsb_initializers);
  }
}

LinkFailure CheckNothingAbstract(const LinkedClass& cls) {
  for (const LinkedFunc* method : cls.abstract_methods) {
    if (IsConcrete(cls)) return StillAbstract(cls, *method->name);
    if (IsAbstractFinal(cls) && method->is(Attr::kStatic)) {
      return absl::StrFormat(
          "Class %s contains abstract static method (%s) and therefore cannot be declared "
          "'abstract final'",
          cls.name->view(), method->name->view());
    }
  }
  return std::nullopt;
}

LinkFailure CheckImplements(const Definitions& definitions, const LinkedClass& cls,
                            const LinkedFunc& prototype) {
  const LinkedFunc* method = cls.FindMethod(*prototype.name);
  if (IsConcrete(cls) && (method == nullptr || method->is(Attr::kAbstract))) {
    return StillAbstract(cls, *prototype.name);
  }
  if (method == nullptr) return std::nullopt;
  const absl::string_view interface = prototype.cls->name->view();
  if (method->is(Attr::kStatic) != prototype.is(Attr::kStatic)) {
    return absl::StrFormat("Cannot make %sstatic method %s::%s() %sstatic in class %s",
                           prototype.is(Attr::kStatic) ? "" : "non-", interface,
                           prototype.name->view(), method->is(Attr::kStatic) ? "" : "non-",
                           cls.name->view());
  }
  if (prototype.is(Attr::kPublic) && !method->is(Attr::kPublic)) {
    return absl::StrFormat("Access level to %s::%s() must be public (as in interface %s)",
                           cls.name->view(), prototype.name->view(), interface);
  }
  return CheckSignature(definitions, cls, *method, prototype);
}

}  // namespace

LinkFailure LinkMethods(Definitions& definitions, FuncIndex first_func, LinkedClass& cls) {
  if (const LinkedClass* parent = cls.super()) {
    cls.abstract_methods = parent->abstract_methods;
    cls.constructor = parent->constructor;
  }
  InheritInitializers(definitions, cls);
  cls.methods.reserve(cls.decl->methods.size());
  for (const Func& decl : cls.decl->methods) {
    LinkedFunc& method = definitions.NewFunc();
    LinkFunc(definitions.pool(), decl, &cls, *cls.unit, first_func++, method);
    method.is_from_trait = decl.attrs.has(Attr::kTrait);
    if (const Initializers list = InitializersNamed(method.name->view())) {
      (cls.*list).push_back(&method);
    } else if (LinkFailure failure = AddMethod(definitions, cls, method)) {
      return failure;
    }
  }
  if (LinkFailure failure = ImportTraitMethods(definitions, cls)) return failure;
  if (LinkFailure failure = CheckNothingAbstract(cls)) return failure;
  if (const LinkedFunc* const* constructor = cls.methods_by_name.Find("__construct")) {
    if ((*constructor)->inout_params != 0) {
      return "Parameters may not be marked inout on constructors";
    }
    cls.constructor = *constructor;
  }
  return std::nullopt;
}

LinkFailure CheckInterfaceMethods(const Definitions& definitions, const LinkedClass& cls) {
  for (const ClassRef* interface : cls.all_interfaces) {
    for (const LinkedFunc* prototype : Linked(*interface).methods) {
      if (IsGeneratedName(*prototype->name)) continue;
      if (LinkFailure failure = CheckImplements(definitions, cls, *prototype)) return failure;
    }
  }
  return std::nullopt;
}

}  // namespace hhfuzz::eval
