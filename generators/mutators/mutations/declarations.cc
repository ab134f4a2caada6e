// Mutations of declarations and runtime options. None sets an attribute that HHVM trusts without
// checking.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "generators/mutators/literals.h"
#include "generators/mutators/mutations/mutations.h"
#include "generators/mutators/mutations/operands.h"

namespace hhfuzz::mutate {
namespace {

constexpr absl::string_view kHintNames[] = {
    "HH\\int",      "HH\\float",       "HH\\string",   "HH\\bool",      "HH\\num",
    "HH\\arraykey", "HH\\vec",         "HH\\dict",     "HH\\keyset",    "HH\\vec_or_dict",
    "HH\\nonnull",  "HH\\nonnull",     "HH\\mixed",    "HH\\null",      "HH\\this",
    "Stringish",    "HH\\Traversable", "HH\\AnyArray", "HH\\classname", "callable"};

constexpr absl::string_view kOptionNames[] = {"CheckPropTypeHints",
                                              "CheckPropTypeHints",
                                              "ForbidDynamicCallsToFunc",
                                              "ForbidDynamicCallsToClsMeth",
                                              "ForbidDynamicCallsToInstMeth",
                                              "ForbidDynamicConstructs",
                                              "ForbidDynamicCallsWithAttr",
                                              "ClassStringHintNotices",
                                              "WarnOnTooManyArguments",
                                              "RaiseClassConversionWarning",
                                              "RaiseStrToClsConversionWarning"};
constexpr absl::string_view kOptionNamesUntil2024[] = {"EnforceGenericsUB",
                                                       "LogKnownMethodsAsDynamicCalls"};
constexpr absl::string_view kOptionNamesSince2026[] = {"TreatCaseTypesAsMixed", "EnforceModules"};
constexpr absl::string_view kHintNamesSince2026[] = {"HH\\class", "HH\\class_or_classname"};

template <typename T>
T* ChooseElement(MutationContext& context, std::vector<T>& list) {
  return list.empty() ? nullptr
                      : &list[context.random.DrawBelow(static_cast<uint32_t>(list.size()))];
}

template <typename Set, typename Flag>
void ToggleFlag(Set& set, Flag flag) {
  set.set(flag, !set.has(flag));
}

void VaryHint(MutationContext& context, TypeHint& hint) {
  const uint32_t variant = hint.name > StringId::kEmpty ? context.random.DrawBelow(10) : 9;
  if (variant < 2) {
    hint = {};
  } else if (variant < 6) {
    ToggleFlag(hint.flags, variant < 4 ? HintFlag::kNullable : HintFlag::kSoft);
    hint.flags.set(HintFlag::kExtendedHint);
  } else {
    StringId name =
        context.random.DrawChance(25) ? ChooseName(context, Imm::kClassName) : StringId::kNone;
    if (context.instruction_set == HhvmVersion::k2026 && context.random.DrawChance(10))
      name = context.pool().Intern(context.random.PickFrom(kHintNamesSince2026));
    if (name == StringId::kNone) name = context.pool().Intern(context.random.PickFrom(kHintNames));
    hint = {.user_name = name, .name = name, .flags = HintFlag::kExtendedHint};
    // A soft hint only warns, so execution continues for any value.
    hint.flags.set(HintFlag::kSoft, context.random.DrawChance(40));
    hint.flags.set(HintFlag::kNullable, context.random.DrawChance(30));
  }
}

void ChangeVisibility(MutationContext& context, Attrs& attrs) {
  const Attr chosen = context.random.PickEnumUpTo(Attr::kPrivate);
  for (const Attr attr : {Attr::kPublic, Attr::kProtected, Attr::kPrivate}) {
    attrs.set(attr, attr == chosen);
  }
}

void VaryValue(MutationContext& context, Value& value) {
  value =
      context.random.DrawChance(70) ? VaryLiteral(context, value) : ConvertLiteral(context, value);
}

bool IsPlainClass(const Pool& pool, const Class& cls) {
  return !cls.attrs.has_any({Attr::kInterface, Attr::kTrait, Attr::kEnum, Attr::kEnumClass}) &&
         pool.text(cls.parent) != "Closure";
}

bool CanBeExtended(const Pool& pool, const Class& cls) {
  return IsPlainClass(pool, cls) && !cls.attrs.has_any({Attr::kFinal, Attr::kSealed});
}

// Returns a copy of `method`, usually with a body that only returns a literal.
Func MakeOverridingMethod(MutationContext& context, const Func& method) {
  Func copy = method;
  if (context.random.DrawChance(30)) return copy;
  copy.flags = {};
  copy.handlers.clear();
  copy.code = {InstrOfLiteral(context.pool(), ChooseLiteral(context)), Instr(Op::kRetC)};
  for (Param& param : copy.params) {
    if (param.default_entry != kNoInstr) param.default_entry = 0;
  }
  return copy;
}

}  // namespace

bool ChangeHint(MutationContext& context) {
  Param* param =
      context.random.DrawChance(65) ? ChooseElement(context, context.func->params) : nullptr;
  const bool checks_result = std::ranges::any_of(context.func->code, [](const Instr& instr) {
    return instr.op() == Op::kVerifyRetTypeC || instr.checks_return_value();
  });
  if (param == nullptr && !checks_result && context.random.DrawChance(80)) return false;
  VaryHint(context, param != nullptr ? param->hint : context.func->return_hint);
  return true;
}

bool ChangeAttribute(MutationContext& context) {
  using enum Attr;
  Attrs& attrs = context.func->attrs;
  if (context.random.DrawChance(25)) {
    Class* cls = context.EditClass();
    if (cls == nullptr) return false;
    ToggleFlag(cls->attrs, context.random.PickOneOf({kFinal, kNoDynamicProps, kDynConstructible}));
  } else if (context.cls != nullptr && context.random.DrawChance(60)) {
    context.random.DrawChance(70) ? ChangeVisibility(context, attrs) : ToggleFlag(attrs, kFinal);
  } else {
    ToggleFlag(attrs, context.random.PickOneOf({kDynCallable, kInterceptable, kReadonlyReturn}));
  }
  return true;
}

bool ChangeProperty(MutationContext& context) {
  using enum Attr;
  Class* cls = context.EditClass();
  Property* property = cls != nullptr ? ChooseElement(context, cls->properties) : nullptr;
  if (property == nullptr || context.pool().text(cls->parent) == "Closure") return false;
  property->attrs.set(kInitialSatisfiesTc, false).set(kNoBadRedeclare, false);
  const uint32_t variant = context.random.DrawBelow(10);
  if (variant < 4 && !property->initial.is_uninit()) {
    VaryValue(context, property->initial);
    property->attrs.set(kSysInitialVal, false);
  } else if (variant < 6) {
    VaryHint(context, property->hint);
  } else if (variant < 8) {
    ChangeVisibility(context, property->attrs);
  } else if (variant == 8) {
    ToggleFlag(property->attrs, property->attrs.has(kStatic) ? kLsb : kIsConst);
  } else if (property->attrs.has(kLateInit) == property->initial.is_uninit()) {
    ToggleFlag(property->attrs, kLateInit);
    property->initial = property->attrs.has(kLateInit) ? Value() : ChooseLiteral(context);
  } else {
    ToggleFlag(property->attrs, kReadonly);
  }
  return true;
}

bool ChangeConstant(MutationContext& context) {
  Value* value = nullptr;
  if (Constant* global = context.random.DrawChance(40)
                             ? ChooseElement(context, context.unit->constants)
                             : nullptr) {
    value = &global->value;
  } else if (Class* cls = context.EditClass()) {
    ClassConstant* constant = ChooseElement(context, cls->constants);
    if (constant != nullptr && constant->kind == ClassConstant::Kind::kValue && constant->value) {
      value = &*constant->value;
    }
  }
  if (value == nullptr || value->is_uninit()) return false;
  VaryValue(context, *value);
  return true;
}

bool ChangeAncestors(MutationContext& context) {
  Class* cls = context.EditClass();
  if (cls == nullptr || !IsPlainClass(context.pool(), *cls)) return false;
  // A parent is normally declared before its children, so choosing an earlier class rarely creates
  // a cycle.
  const Class& other = context.random.PickFrom(context.unit->classes);
  const auto toggle = [&other](std::vector<StringId>& names) {
    if (std::erase(names, other.name) == 0) names.push_back(other.name);
  };
  if (other.attrs.has(Attr::kInterface)) {
    toggle(cls->interfaces);
  } else if (other.attrs.has(Attr::kTrait)) {
    toggle(cls->traits);
  } else if (&other < cls && CanBeExtended(context.pool(), other)) {
    cls->parent = cls->parent == other.name ? StringId::kNone : other.name;
  } else {
    return false;
  }
  return true;
}

// Adds a subclass that overrides some members, and replaces some references to its parent in
// `context.func`.
bool AddSubclass(MutationContext& context) {
  const Class* parent = ChooseElement(context, context.unit->classes);
  if (parent == nullptr || !CanBeExtended(context.pool(), *parent)) return false;
  Class& child = context.added_declarations.classes.emplace_back();
  child.name = context.MakeUniqueName("Subclass");
  child.parent = parent->name;
  child.attrs.set(Attr::kAbstract, parent->attrs.has(Attr::kAbstract));
  for (const Func& method : parent->methods) {
    const absl::string_view name = context.pool().text(method.name);
    if (context.random.DrawChance(50) && !method.attrs.has_any({Attr::kFinal, Attr::kAbstract}) &&
        !absl::StartsWith(name, "86") && !absl::StartsWith(name, "__")) {
      child.methods.push_back(MakeOverridingMethod(context, method));
    }
  }
  for (const Property& property : parent->properties) {
    if (property.initial.is_uninit() || context.random.DrawChance(60)) continue;
    Property& copy = child.properties.emplace_back(property);
    copy.attrs.set(Attr::kInitialSatisfiesTc, false);
    copy.initial = VaryLiteral(context, copy.initial);
  }
  for (const ClassConstant& constant : parent->constants) {
    if (constant.kind == ClassConstant::Kind::kValue && context.random.DrawChance(40)) {
      child.constants.push_back({.name = constant.name, .value = ChooseLiteral(context)});
    }
  }
  for (Instr& instr : context.func->code) {
    if (instr.info().has(Imm::kClassName) && instr.class_name() == parent->name &&
        context.random.DrawChance(50)) {
      instr.set_class_name(child.name);
    }
  }
  return true;
}

bool ChangeOption(MutationContext& context) {
  const RuntimeOptions before = context.program->options;
  const auto& versioned_names =
      context.instruction_set == HhvmVersion::k2026 ? kOptionNamesSince2026 : kOptionNamesUntil2024;
  const absl::string_view name = context.random.DrawChance(85)
                                     ? context.random.PickFrom(kOptionNames)
                                     : context.random.PickFrom(versioned_names);
  const uint32_t level = context.random.DrawBelow(4);
  return context.program->options.Set(absl::StrCat("Eval.", name, "=", level)).ok() &&
         context.program->options != before;
}

}  // namespace hhfuzz::mutate
