#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "evaluator/link/linked.h"

namespace hhfuzz::eval {

// Objects with stable addresses, whose memory outlasts Clear().
template <typename T>
class Store {
 public:
  T& Add() {
    if (used_ == items_.size()) items_.push_back(std::make_unique<T>());
    return *items_[used_++];
  }
  void Clear() {
    for (size_t i = 0; i < used_; ++i) {
      std::destroy_at(items_[i].get());
      new (items_[i].get()) T{};
    }
    used_ = 0;
  }
  uint32_t size() const { return static_cast<uint32_t>(used_); }
  T& operator[](size_t index) const { return *items_[index]; }

 private:
  std::vector<std::unique_ptr<T>> items_;
  size_t used_ = 0;
};

// The defined functions, classes, aliases and constants: the library's, or one program's layered
// over the library's.
class Definitions {
 public:
  // The library's declarations that the interpreter needs too often to look them up by name.
  struct CoreDeclarations {
    const LinkedClass* iterator;
    const LinkedClass* iterator_aggregate;
    const LinkedClass* generator;
    const LinkedClass* async_generator;
    const LinkedClass* static_wait_handle;
    std::array<const LinkedClass*, 7> collections;  // Indexed by CollectionType.
    const LinkedFunc* generator_next;
    const LinkedFunc* default_constructor;
  };
  enum class NameKind : uint8_t { kFunction, kType, kConstant };

  // Links the library of a version at its first use.
  static const Definitions& OfLibrary(const Semantics& semantics);

  Definitions() = default;

  // These require Start(), or the Definitions of a library.
  const Semantics& semantics() const { return *semantics_; }
  const RuntimeOptions& options() const { return *options_; }
  const Definitions& library() const { return base_ != nullptr ? *base_ : *this; }
  const CoreDeclarations& core() const { return library().core_; }

  // Clears the previous program's definitions. Nothing of `program` is defined yet.
  void Start(const Program& program);

  // Defines all that the units declare, in the order that their dependencies allow. What cannot be
  // defined is left out, and the first such failure becomes its unit's error.
  void Define(uint32_t first_unit, uint32_t unit_count);
  void Define(absl::Span<LinkedUnit* const> units);
  // Null if the unit has no such closure class.
  const LinkedClass* FindClosure(LinkedUnit& unit, const String& name);

  uint32_t unit_count() const { return units_.size(); }
  LinkedUnit& unit(uint32_t index) const { return units_[index]; }
  const Pool& pool() const { return *pool_; }
  // Functions of the main unit that have __EntryPoint; the verifier allows one.
  const LinkedFunc* entry_point() const { return entry_point_; }

  struct RedeclarationError {
    const LinkedUnit* unit;
    LinkError error;
  };
  // For the first declaration with a builtin's name among the units defined so far, even if its
  // unit has another error or none.
  const std::optional<RedeclarationError>& redeclaration_error() const {
    return redeclaration_error_;
  }

  // Until the next Start(), FindClass() calls `callback` for a type that could not be defined.
  void WatchUnlinkedLookups(std::function<void()> callback) {
    on_unlinked_lookup_ = std::move(callback);
  }

  // Until the next call or Start(), a failed lookup calls `autoloader`, and is repeated if that
  // returns true. Returns the previous autoloader.
  using Autoloader = std::function<bool(NameKind kind, absl::string_view name)>;
  Autoloader ExchangeAutoloader(Autoloader autoloader) {
    return std::exchange(autoloader_, std::move(autoloader));
  }

  // Each is null if there is none. `name` is a String or a string_view.
  template <typename Name>
  const LinkedFunc* FindFunction(const Name& name) const {
    return Find(NameKind::kFunction, &Definitions::functions_, name);
  }
  template <typename Name>
  const LinkedClass* FindClass(const Name& name) const {
    const LinkedClass* cls = Find(NameKind::kType, &Definitions::classes_, name);
    if (cls == nullptr && on_unlinked_lookup_ && unlinked_.Find(name) != nullptr) {
      on_unlinked_lookup_();
    }
    return cls;
  }
  template <typename Name>
  const LinkedAlias* FindAlias(const Name& name) const {
    return Find(NameKind::kType, &Definitions::aliases_, name);
  }
  template <typename Name>
  const Constant* FindConstant(const Name& name) const {
    return Find(NameKind::kConstant, &Definitions::constants_, name);
  }

  // The meaning of a hint, with a class or alias looked up. Still kUnresolved if there is none.
  HintMeaning Resolve(const LinkedHint& hint) const;

  // For the linker.
  LinkedFunc& NewFunc();
  LinkedFunc& CopyFunc(const LinkedFunc& original);
  TypeCheck& NewTypeCheck() { return check_store_.Add(); }

 private:
  struct Pending;
  explicit Definitions(const Semantics& library_semantics);

  static absl::string_view GetText(const String& name) { return name.view(); }
  static absl::string_view GetText(absl::string_view name) { return name; }

  template <typename Table, typename Name>
  auto Find(NameKind kind, Table Definitions::* table, const Name& name) const {
    const auto* found = (this->*table).Find(name);
    if (found == nullptr && base_ != nullptr) found = (base_->*table).Find(name);
    if (found == nullptr && autoloader_ && autoloader_(kind, GetText(name))) {
      found = (this->*table).Find(name);
    }
    return found != nullptr ? *found : nullptr;
  }

  void DeclareUnit(LinkedUnit& unit, std::vector<Pending>& types);
  void DefineFunctionsAndConstants(LinkedUnit& unit, std::vector<Pending>& types);
  void DefineTypes(std::vector<Pending>& types);
  std::optional<LinkError> DefineClass(const Pending& type);
  std::optional<LinkError> DefineAlias(const Pending& type);
  std::optional<LinkError> CheckTypeRedeclaration(const Pending& type);
  LinkedClass& NewClass(const Class& decl, LinkedUnit& unit);

  const Definitions* base_ = nullptr;
  const Semantics* semantics_ = nullptr;
  CoreDeclarations core_{};
  Autoloader autoloader_;
  const RuntimeOptions* options_ = nullptr;  // Null for a library.
  const Pool* pool_ = nullptr;
  const LinkedFunc* entry_point_ = nullptr;
  std::optional<RedeclarationError> redeclaration_error_;
  Store<LinkedUnit> units_;
  Store<LinkedFunc> func_store_;
  Store<LinkedClass> class_store_;
  Store<LinkedAlias> alias_store_;
  Store<TypeCheck> check_store_;
  NameMap<const LinkedFunc*> functions_;
  NameMap<const LinkedClass*> classes_;
  NameMap<const LinkedAlias*> aliases_;
  NameMap<bool> unlinked_;
  std::function<void()> on_unlinked_lookup_;
  NameMap<const Constant*, NameCase::kSignificant> constants_;
};

}  // namespace hhfuzz::eval
