// A class's constants: from its parent, included enums, interfaces and traits, then its own.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/link/class_linker.h"

namespace hhfuzz::eval {
namespace {

enum class Source : uint8_t { kEnum, kInterface, kTrait };

absl::string_view GetKindName(const LinkedConstant& constant) {
  return ConstantKindName(constant.decl->kind);
}

// Only a value from one of the class's own interfaces can conflict with a trait's.
LinkFailure CheckTraitConflict(const LinkedClass& cls, const LinkedConstant& incoming,
                               const LinkedConstant& existing) {
  const auto& declared = cls.declared_interfaces;
  if (incoming.cls->is(Attr::kInterface) || incoming.decl->kind != ClassConstant::Kind::kValue ||
      !std::ranges::contains(declared, existing.cls)) {
    return std::nullopt;
  }
  return absl::StrFormat("%s cannot inherit the %s %s, because it was previously inherited from %s",
                         cls.name->view(), GetKindName(incoming), incoming.name->view(),
                         existing.cls->name->view());
}

LinkFailure Inherit(LinkedClass& cls, const LinkedConstant& incoming, Source source) {
  LinkedConstant* existing = cls.constants.FindMutable(*incoming.name);
  if (existing == nullptr) {
    cls.constants.Add(incoming);
    return std::nullopt;
  }
  const auto clash = [&](absl::string_view as) {
    return absl::StrFormat(
        "%s cannot inherit the %s %s from %s, because it was previously inherited %sfrom %s",
        cls.name->view(), GetKindName(incoming), incoming.name->view(), incoming.cls->name->view(),
        as, existing->cls->name->view());
  };
  if (incoming.decl->kind != existing->decl->kind) {
    return clash(absl::StrFormat("as a %s ", GetKindName(*existing)));
  }
  if (incoming.lacks_value()) return std::nullopt;
  if (source == Source::kTrait && !existing->lacks_value()) {
    return CheckTraitConflict(cls, incoming, *existing);
  }
  if (existing->is_abstract) {
    if (source == Source::kEnum) {
      return absl::StrFormat("In %s, abstract constant %s must not have a default value",
                             cls.name->view(), incoming.name->view());
    }
    *existing = incoming;
  } else if (!incoming.is_abstract && existing->cls != incoming.cls) {
    return clash("");
  }
  return std::nullopt;
}

LinkFailure InheritAll(LinkedClass& cls, absl::Span<const LinkedClass* const> bases,
                       Source source) {
  for (const LinkedClass* base : bases) {
    for (const LinkedConstant& incoming : base->constants) {
      if (LinkFailure failure = Inherit(cls, incoming, source)) return failure;
    }
  }
  return std::nullopt;
}

bool AnyFixesValue(absl::Span<const LinkedClass* const> bases, const String& name) {
  return std::ranges::any_of(bases, [&](const LinkedClass* base) {
    const LinkedConstant* constant = base->constants.Find(name);
    return constant != nullptr && !constant->lacks_value() &&
           constant->decl->kind == ClassConstant::Kind::kValue;
  });
}

LinkFailure Declare(LinkedClass& cls, const LinkedConstant& own) {
  LinkedConstant* existing = cls.constants.FindMutable(*own.name);
  if (existing == nullptr) {
    cls.constants.Add(own);
    return std::nullopt;
  }
  const auto format_location = [&] {
    return absl::StrFormat("%s::%s in %s", existing->cls->name->view(), own.name->view(),
                           cls.name->view());
  };
  const bool is_fixed = existing->cls->is(Attr::kInterface)
                            ? AnyFixesValue(cls.declared_interfaces, *own.name)
                            : AnyFixesValue(cls.included_enums, *own.name);
  if (is_fixed) return "Cannot override previously defined constant " + format_location();
  if (own.lacks_value() && !existing->lacks_value()) {
    return absl::StrFormat("Cannot re-declare as abstract previously defined %s %s",
                           GetKindName(*existing), format_location());
  }
  if (own.decl->kind != existing->decl->kind) {
    return absl::StrFormat("Cannot re-declare as a %s previously defined %s %s", GetKindName(own),
                           GetKindName(*existing), format_location());
  }
  *existing = own;
  return std::nullopt;
}

}  // namespace

LinkFailure LinkConstants(const Definitions& definitions, LinkedClass& cls) {
  const Pool& pool = definitions.pool();
  if (cls.super() != nullptr) cls.constants = cls.super()->constants;
  if (LinkFailure failure = InheritAll(cls, cls.included_enums, Source::kEnum)) return failure;
  if (LinkFailure failure = InheritAll(cls, cls.declared_interfaces, Source::kInterface)) {
    return failure;
  }
  if (LinkFailure failure = InheritAll(cls, cls.traits, Source::kTrait)) return failure;
  if (!cls.traits.empty() && definitions.semantics().trait_type_constants_bind_self) {
    for (LinkedConstant& constant : cls.constants) {
      if (constant.decl->kind == ClassConstant::Kind::kType && constant.cls->is(Attr::kTrait))
        constant.cls = &cls;
    }
  }
  for (const ClassConstant& decl : cls.decl->constants) {
    // A value that is left out makes a constant abstract, with or without the flag.
    const bool is_abstract =
        decl.is_abstract || (!decl.value && decl.kind != ClassConstant::Kind::kContext);
    const LinkedConstant own{&pool.string(decl.name), &decl, &cls, is_abstract};
    if (LinkFailure failure = Declare(cls, own)) return failure;
  }
  if (!IsConcrete(cls) && !IsAbstractFinal(cls)) return std::nullopt;
  for (LinkedConstant& constant : cls.constants) {
    if (constant.lacks_value()) {
      return absl::StrFormat("Class %s contains abstract %s (%s) and %s", cls.name->view(),
                             GetKindName(constant), constant.name->view(),
                             IsConcrete(cls) ? "must therefore be declared abstract or define the "
                                               "remaining constants"
                                             : "therefore cannot be declared 'abstract final'");
    }
    constant.is_abstract = false;
  }
  return std::nullopt;
}

}  // namespace hhfuzz::eval
