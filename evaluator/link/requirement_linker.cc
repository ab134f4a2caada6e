// The `require` clauses that a class gets from its interfaces and traits.

#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/link/class_linker.h"

namespace hhfuzz::eval {
namespace {

using enum Requirement::Kind;

const LinkedRequirement* FindRequirement(const LinkedClass& cls, const String& name) {
  for (const LinkedRequirement& requirement : cls.requirements) {
    if (requirement.name->EqualsIgnoringCase(name)) return &requirement;
  }
  return nullptr;
}

class RequirementLinker {
 public:
  RequirementLinker(const Definitions& definitions, LinkedClass& cls)
      : definitions_(definitions),
        semantics_(definitions.semantics()),
        cls_(cls),
        name_(cls.name->view()) {}

  LinkFailure Link() {
    if (LinkFailure failure = GatherRequirements()) return failure;
    if (cls_.is_any({Attr::kInterface, Attr::kTrait})) return std::nullopt;
    for (const LinkedRequirement& requirement : cls_.requirements) {
      if (!Satisfies(requirement)) return DescribeUnmetRequirement(requirement);
    }
    return std::nullopt;
  }

 private:
  // Any other requirement on the same class takes precedence over `require this as`.
  LinkFailure AddRequirement(const LinkedRequirement& requirement) {
    const LinkedRequirement* known = FindRequirement(cls_, *requirement.name);
    if (known == nullptr) {
      cls_.requirements.push_back(requirement);
    } else if (known->kind == kThisAs) {
      cls_.requirements[known - cls_.requirements.data()] = requirement;
    } else if (known->kind != requirement.kind && requirement.kind != kThisAs) {
      return absl::StrFormat("Conflicting requirements for '%s'", requirement.name->view());
    }
    return std::nullopt;
  }

  LinkFailure InheritRequirements(const LinkedClass& from) {
    for (const LinkedRequirement& requirement : from.requirements) {
      if (LinkFailure failure = AddRequirement(requirement)) return failure;
    }
    return std::nullopt;
  }

  // Whether a requirement names the right kind of class. One that is not defined yet passes.
  LinkFailure CheckOwnRequirement(const LinkedRequirement& requirement) const {
    const LinkedClass* target = definitions_.FindClass(*requirement.name);
    if (target == nullptr) return std::nullopt;
    const absl::string_view name = requirement.name->view();
    const bool is_interface = cls_.is(Attr::kInterface);
    if (is_interface || requirement.kind == kExtends || requirement.kind == kThisAs) {
      if (!target->is_any({Attr::kTrait, Attr::kInterface, Attr::kFinal})) return std::nullopt;
      return absl::StrFormat(
          "%s '%s' requires extension of '%s', but %s is not an extendable class",
          is_interface ? "Interface" : "Trait", name_, name, name);
    }
    if (requirement.kind == kImplements) {
      if (target->is(Attr::kInterface)) return std::nullopt;
      return absl::StrFormat(
          "Trait '%s' requires implementations of '%s', but %s is not an interface", name_, name,
          name);
    }
    if (!target->is_any({Attr::kInterface, Attr::kTrait})) return std::nullopt;
    return absl::StrFormat("Trait '%s' may only be used from '%s', but '%s' is not a class", name_,
                           name, name);
  }

  LinkFailure GatherRequirements() {
    if (cls_.super() != nullptr) cls_.requirements = cls_.super()->requirements;
    if (semantics_.requirements_distinguish_subclasses) {
      std::erase_if(cls_.requirements,
                    [](const LinkedRequirement& inherited) { return inherited.kind == kClass; });
    }
    for (const ClassRef* interface : cls_.all_interfaces) {
      if (LinkFailure failure = InheritRequirements(Linked(*interface))) return failure;
    }
    for (const LinkedClass* trait : cls_.traits) {
      if (LinkFailure failure = InheritRequirements(*trait)) return failure;
    }
    if (!cls_.is_any({Attr::kInterface, Attr::kTrait, Attr::kNoExpandTrait})) return std::nullopt;
    for (const Requirement& decl : cls_.decl->requirements) {
      const LinkedRequirement own{decl.kind, &definitions_.pool().string(decl.name)};
      if (LinkFailure failure = CheckOwnRequirement(own)) return failure;
      if (LinkFailure failure = AddRequirement(own)) return failure;
    }
    return std::nullopt;
  }

  bool Satisfies(const LinkedRequirement& requirement) const {
    const bool is_same_class = requirement.name->view() == name_;
    switch (requirement.kind) {
      case kThisAs:
        if (is_same_class) return true;
        [[fallthrough]];
      case kExtends: {
        const LinkedClass* base = definitions_.FindClass(*requirement.name);
        return base != nullptr && !base->is(Attr::kInterface) && cls_.IsSubtypeOf(*base);
      }
      case kImplements:
        return ImplementsInterface(cls_, requirement.name->view());
      case kClass:
        return is_same_class || (cls_.is_mock && semantics_.require_class_names_trait);
    }
    return false;
  }

  absl::string_view GetRequiringTraitName(const String& required_name) const {
    for (const LinkedClass* trait : cls_.traits) {
      if (FindRequirement(*trait, required_name) != nullptr) return trait->name->view();
    }
    return "<<flattened>>";
  }

  std::string DescribeUnmetRequirement(const LinkedRequirement& requirement) const {
    const absl::string_view name = requirement.name->view();
    const absl::string_view trait = GetRequiringTraitName(*requirement.name);
    const auto describe = [&](absl::string_view relation, absl::string_view kind,
                              absl::string_view origin) {
      return absl::StrFormat("Class '%s' required to %s '%s' by %s '%s'", name_, relation, name,
                             kind, origin);
    };
    switch (requirement.kind) {
      case kClass:
        if (!semantics_.require_class_names_trait) {
          return absl::StrFormat("Trait '%s' may only be used from the class '%s'", name, name_);
        }
        return absl::StrFormat(
            "Class '%s' uses trait '%s', but trait '%s' may only be used from class '%s'", name_,
            trait, trait, name);
      case kImplements:
        return describe("implement interface", "trait", trait);
      case kThisAs:
        return describe("be a subclass of class", "trait", trait);
      case kExtends:
        break;
    }
    for (const ClassRef* interface : cls_.all_interfaces) {
      if (FindRequirement(Linked(*interface), *requirement.name) != nullptr) {
        return describe("extend class", "interface", interface->name->view());
      }
    }
    return describe(semantics_.requirements_distinguish_subclasses ? "be a strict subclass of class"
                                                                   : "extend class",
                    "trait", trait);
  }

  const Definitions& definitions_;
  const Semantics& semantics_;
  LinkedClass& cls_;
  absl::string_view name_;
};

}  // namespace

LinkFailure LinkRequirements(const Definitions& definitions, LinkedClass& cls) {
  return RequirementLinker(definitions, cls).Link();
}

}  // namespace hhfuzz::eval
