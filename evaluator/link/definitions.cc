#include "evaluator/link/definitions.h"

#include <algorithm>
#include <ranges>

#include "absl/container/inlined_vector.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/analysis/trivial_wrappers.h"
#include "bytecode/library/hhvm_names.h"
#include "bytecode/library/per_version.h"
#include "evaluator/link/alias_linker.h"
#include "evaluator/link/class_linker.h"
#include "evaluator/link/func_linker.h"

namespace hhfuzz::eval {

// A class or an alias that is yet to be defined.
struct Definitions::Pending {
  enum class State : uint8_t { kWaiting, kStarted, kDone };
  LinkedUnit* unit;
  const Class* cls;
  const TypeAlias* alias;
  FuncIndex first_func;
  State state = State::kWaiting;

  StringId name() const { return cls != nullptr ? cls->name : alias->name; }

  template <typename Visit>
  void ForEachDependency(Visit visit) const {
    if (alias != nullptr) {
      for (const TypeHint& alternative : alias->alternatives) visit(alternative.name);
      return visit(alias->hint.name);
    }
    visit(cls->parent);
    visit(cls->enum_type.name);
    for (const auto* list : {&cls->interfaces, &cls->traits, &cls->included_enums}) {
      for (const StringId name : *list) visit(name);
    }
  }
};

namespace {

bool IsClosure(const Class& cls) {
  return cls.methods.size() == 1 && cls.methods.front().flags.has(FuncFlag::kClosureBody);
}

// No such interface is declared, but HHVM knows that arrays implement it.
bool IsRxTraversable(absl::string_view name) {
  return absl::EqualsIgnoreCase(name, "HH\\Rx\\Traversable") ||
         absl::EqualsIgnoreCase(name, "HH\\Rx\\KeyedTraversable");
}

FuncIndex CountFuncs(const Unit& unit) {
  size_t count = unit.functions.size();
  for (const Class& cls : unit.classes) count += cls.methods.size();
  return static_cast<FuncIndex>(count);
}

}  // namespace

const Definitions& Definitions::OfLibrary(const Semantics& semantics) {
  return GetOrCreateForVersion<Definitions>(
      semantics, [](const Semantics& of_version) { return new Definitions(of_version); });
}

Definitions::Definitions(const Semantics& library_semantics)
    : semantics_(&library_semantics), pool_(&Library::pool()) {
  functions_.Clear(GetFunctionNameCase(library_semantics));
  LinkedUnit& unit = units_.Add();
  unit.decl = &Library::Get(library_semantics).unit();
  unit.path = &pool_->string(StringId::kEmpty);
  unit.is_library = true;
  Define(0, 1);
  core_ = {.iterator = FindClass("HH\\Iterator"),
           .iterator_aggregate = FindClass("IteratorAggregate"),
           .generator = FindClass("Generator"),
           .async_generator = FindClass("HH\\AsyncGenerator"),
           .static_wait_handle = FindClass("HH\\StaticWaitHandle"),
           .generator_next = FindClass("Generator")->FindMethod("next"),
           .default_constructor = FindFunction("stdClass::86ctor")};
  if (core_.default_constructor == nullptr) core_.default_constructor = FindFunction("86ctor");
  for (size_t i = 0; i < core_.collections.size(); ++i) {
    core_.collections[i] = FindClass(absl::StrCat("HH\\", SubopNames(Imm::kCollectionType)[i]));
  }
}

void Definitions::Start(const Program& program) {
  semantics_ = program.semantics;
  base_ = &OfLibrary(*semantics_);
  options_ = &program.options;
  autoloader_ = nullptr;
  pool_ = program.pool.get();
  entry_point_ = nullptr;
  redeclaration_error_.reset();
  units_.Clear();
  func_store_.Clear();
  class_store_.Clear();
  alias_store_.Clear();
  check_store_.Clear();
  functions_.Clear(GetFunctionNameCase(*semantics_));
  classes_.Clear();
  aliases_.Clear();
  unlinked_.Clear();
  on_unlinked_lookup_ = nullptr;
  constants_.Clear();
  FuncIndex first_func = 0;
  for (const Unit& decl : program.units) {
    LinkedUnit& unit = units_.Add();
    unit.decl = &decl;
    unit.path = &pool_->string(decl.path);
    unit.first_func = first_func;
    first_func += CountFuncs(decl);
  }
}

void Definitions::Define(uint32_t first_unit, uint32_t unit_count) {
  std::vector<Pending> types;
  types.reserve(units_[first_unit].decl->classes.size() + units_[first_unit].decl->aliases.size());
  for (uint32_t i = first_unit; i < first_unit + unit_count; ++i) DeclareUnit(units_[i], types);
  DefineTypes(types);
}

void Definitions::Define(absl::Span<LinkedUnit* const> units) {
  std::vector<Pending> types;
  for (LinkedUnit* unit : units) DeclareUnit(*unit, types);
  DefineTypes(types);
}

void Definitions::DeclareUnit(LinkedUnit& unit, std::vector<Pending>& types) {
  unit.is_defined = true;
  if (const auto& fatal = unit.decl->fatal) {
    unit.error = {std::string(pool_->text(fatal->message)), fatal->line};
  } else {
    DefineFunctionsAndConstants(unit, types);
  }
}

void Definitions::DefineFunctionsAndConstants(LinkedUnit& unit, std::vector<Pending>& types) {
  // The verifier rejects a function or constant that is declared twice, so only a builtin can
  // conflict.
  const bool is_program = !unit.is_library;
  // HHVM reports these at the include, not at the declaration, so they have no line.
  const auto report_redeclaration = [&](LinkError error) {
    if (!redeclaration_error_) redeclaration_error_ = {&unit, error};
    if (!unit.error) unit.error = std::move(error);
  };
  FuncIndex index = unit.first_func;
  for (const Func& decl : unit.decl->functions) {
    LinkedFunc& func = NewFunc();
    LinkFunc(*pool_, decl, nullptr, unit, index++, func);
    if (is_program && IsBuiltinFunction(*semantics_, *func.name)) {
      // HHVM ignores a meth_caller wrapper whose name is already defined.
      if (!func.is(Attr::kIsMethCaller)) {
        report_redeclaration({absl::StrCat("Cannot redeclare ", func.name->view(), "()")});
      }
      continue;
    }
    if (FindWrappedFunctionName(*pool_, *semantics_, decl) != nullptr) func.is_plain_callee = false;
    functions_[*func.name] = &func;
    if (&unit == &units_[0] &&
        FindUserAttribute(*pool_, decl.user_attributes, "__EntryPoint") != nullptr) {
      entry_point_ = &func;
    }
  }
  for (const Constant& constant : unit.decl->constants) {
    const String& name = pool_->string(constant.name);
    if (is_program && IsBuiltinConstant(*semantics_, name)) {
      report_redeclaration({absl::StrCat("Constant ", name.view(), " already defined")});
    } else {
      constants_[name] = &constant;
    }
  }
  for (const Class& cls : unit.decl->classes) {
    const String& name = pool_->string(cls.name);
    if (IsClosure(cls) && !(is_program && IsBuiltinType(*semantics_, name))) {
      unit.closures[name] = {&cls, index, nullptr};
    } else {
      types.push_back({&unit, &cls, nullptr, index});
    }
    index += static_cast<FuncIndex>(cls.methods.size());
  }
  for (const TypeAlias& alias : unit.decl->aliases) types.push_back({&unit, nullptr, &alias, 0});
}

void Definitions::DefineTypes(std::vector<Pending>& types) {
  if (types.empty()) return;
  NameMap<Pending*> by_name;
  // The first declaration of a name defines it.
  for (Pending& type : std::views::reverse(types)) by_name[pool_->string(type.name())] = &type;

  // Older versions defer a type whose dependencies are missing or whose name is already defined, so
  // any other error is reported first.
  std::vector<std::pair<const Pending*, LinkError>> late_errors;

  const auto report_error = [&](const Pending& type, LinkError error, bool is_late) {
    if (is_late && !semantics_->link_errors_are_in_definition_order) {
      late_errors.emplace_back(&type, std::move(error));
    } else if (!type.unit->error) {
      type.unit->error = std::move(error);
    }
  };

  const auto finish = [&](Pending& type) {
    type.state = Pending::State::kDone;
    if (const String& name = pool_->string(type.name());
        !type.unit->is_library &&
        (IsBuiltinType(*semantics_, name) || *by_name.Find(name) != &type)) {
      std::optional<LinkError> error = CheckTypeRedeclaration(type);
      if (!error) return;
      // The exception: a class that has the name of an alias is an immediate error.
      return report_error(type, *std::move(error),
                          type.cls == nullptr || IsBuiltinClass(*semantics_, name));
    }
    const String* missing = nullptr;
    type.ForEachDependency([&](StringId id) {
      const String& name = pool_->string(id);
      if (name.size() != 0 && FindClass(name) == nullptr && FindAlias(name) == nullptr &&
          !IsBuiltinHint(name)) {
        missing = &name;
      }
    });
    std::optional<LinkError> error = type.cls != nullptr ? DefineClass(type) : DefineAlias(type);
    if (!error) return;
    unlinked_[pool_->string(type.name())] = true;
    error->missing = missing;
    report_error(type, *std::move(error), missing != nullptr);
  };

  absl::InlinedVector<Pending*, 16> stack;
  for (Pending& root : types) {
    stack.push_back(&root);
    while (!stack.empty()) {
      Pending& type = *stack.back();
      if (type.state != Pending::State::kWaiting) {
        stack.pop_back();
        if (type.state == Pending::State::kStarted) finish(type);
        continue;
      }
      type.state = Pending::State::kStarted;
      type.ForEachDependency([&](StringId name) {
        Pending* const* dependency = by_name.Find(pool_->string(name));
        if (dependency != nullptr && (*dependency)->state == Pending::State::kWaiting) {
          stack.push_back(*dependency);
        }
      });
    }
  }

  std::ranges::sort(late_errors, [](const auto& a, const auto& b) { return a.first < b.first; });
  for (auto& [type, error] : late_errors) {
    if (!type->unit->error) type->unit->error = std::move(error);
  }
}

LinkedClass& Definitions::NewClass(const Class& decl, LinkedUnit& unit) {
  const uint32_t id = class_store_.size() + (base_ != nullptr ? base_->class_store_.size() : 0);
  LinkedClass& cls = class_store_.Add();
  cls.id = id;
  cls.decl = &decl;
  cls.unit = &unit;
  cls.name = &pool_->string(decl.name);
  return cls;
}

std::optional<LinkError> Definitions::DefineClass(const Pending& type) {
  LinkedClass& cls = NewClass(*type.cls, *type.unit);
  if (LinkFailure failure = LinkClass(*this, type.first_func, cls)) {
    return LinkError{*std::move(failure), type.cls->lines.first};
  }
  classes_[*cls.name] = &cls;
  return std::nullopt;
}

std::optional<LinkError> Definitions::DefineAlias(const Pending& type) {
  const String& name = pool_->string(type.alias->name);
  LinkedAlias& alias = alias_store_.Add();
  alias.decl = type.alias;
  if (LinkFailure failure = LinkAlias(*this, alias)) {
    return LinkError{*std::move(failure), type.alias->lines.first};
  }
  aliases_[name] = &alias;
  return std::nullopt;
}

// `type` has the name of a builtin type, or is an alias with the name of an earlier type of its
// unit. Returns the error of loading its unit outside repo mode.
std::optional<LinkError> Definitions::CheckTypeRedeclaration(const Pending& type) {
  const String& name = pool_->string(type.name());
  LinkError error{.line = type.cls != nullptr ? type.cls->lines.first : type.alias->lines.first};
  bool is_compatible = false;
  if (type.cls != nullptr) {
    error.message = IsBuiltinClass(*semantics_, name)
                        ? absl::StrCat("Class already declared: ", name.view())
                        : absl::StrCat("Cannot declare class with the same name (", name.view(),
                                       ") as an existing type");
  } else if (IsBuiltinClass(*semantics_, name) || FindClass(name) != nullptr) {
    error.message = absl::StrCat("The name ", name.view(), " is already defined as a class");
  } else {
    // An alias may be declared again with the same underlying type. If our library lacks the
    // builtin alias, its underlying type is unknown.
    const LinkedAlias* existing = FindAlias(name);
    if (existing == nullptr) error.missing = &name;
    is_compatible =
        existing != nullptr && Resolve(LinkHint(*pool_, type.alias->hint)) == existing->meaning;
    error.message =
        is_compatible || existing == nullptr
            ? absl::StrCat("More than one type alias with the name ", name.view())
            : absl::StrCat("The type ", name.view(), " is already defined to an incompatible type");
  }
  if (!redeclaration_error_) redeclaration_error_ = {type.unit, {error.message, error.line}};
  if (is_compatible) return std::nullopt;
  return error;
}

const LinkedClass* Definitions::FindClosure(LinkedUnit& unit, const String& name) {
  if (unit.is_library || unit.closures.Find(name) == nullptr) return nullptr;
  LinkedUnit::Closure& closure = unit.closures[name];
  if (closure.linked == nullptr) {
    LinkedClass& cls = NewClass(*closure.decl, unit);
    cls.is_closure = true;
    if (LinkClass(*this, closure.first_func, cls) || cls.layout != Layout::kClosure) return nullptr;
    closure.linked = &cls;
  }
  return closure.linked;
}

HintMeaning Definitions::Resolve(const LinkedHint& hint) const {
  if (hint.meaning.test != HintMeaning::Test::kUnresolved) return hint.meaning;
  HintMeaning meaning = hint.meaning;
  if (const LinkedClass* cls = FindClass(*hint.name)) {
    if (cls->is(Attr::kEnum)) return {meaning.kinds | cls->enum_hint_kinds};
    return {meaning.kinds | cls->admitted_kinds, HintMeaning::Test::kInstance, cls};
  }
  if (const LinkedAlias* alias = FindAlias(*hint.name)) {
    meaning = alias->meaning;
    meaning.kinds |= hint.meaning.kinds;
  } else if (!semantics_->rx_hints_are_removed && IsRxTraversable(hint.name->view())) {
    meaning.kinds |= kArrayKinds;
  }
  return meaning;
}

LinkedFunc& Definitions::NewFunc() {
  const uint32_t id = func_store_.size() + (base_ != nullptr ? base_->func_store_.size() : 0);
  LinkedFunc& func = func_store_.Add();
  func.id = id;
  return func;
}

LinkedFunc& Definitions::CopyFunc(const LinkedFunc& original) {
  LinkedFunc& copy = NewFunc();
  const uint32_t id = copy.id;
  copy = original;
  copy.id = id;
  return copy;
}

}  // namespace hhfuzz::eval
