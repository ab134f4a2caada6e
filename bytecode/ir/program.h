#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bytecode/ir/func.h"
#include "bytecode/ir/pool.h"
#include "bytecode/ir/runtime_options.h"

namespace hhfuzz {

// Every Value in a declaration is static, or Uninit.

struct Property {
  StringId name;
  Attrs attrs;
  TypeHint hint;
  // Uninit if 86pinit, 86sinit or 86linit computes it, or if it is late-init or a capture.
  Value initial;
  StringId doc = StringId::kNone;
  std::vector<UserAttribute> user_attributes;
};

struct ClassConstant {
  enum class Kind : uint8_t { kValue, kType, kContext };
  StringId name;
  Kind kind = Kind::kValue;
  bool is_abstract = false;
  // Absent if there is no default. Uninit if 86cinit computes it. For kType, a type structure.
  std::optional<Value> value;
  std::vector<StringId> coeffects;  // For kContext.
};

struct Requirement {
  enum class Kind : uint8_t { kExtends, kImplements, kClass, kThisAs };
  Kind kind;
  StringId name;
};

// A class, interface, trait or enum. A closure is a class that extends Closure: its properties
// are the captures, and its one method is __invoke.
struct Class {
  StringId name = StringId::kNone;
  Attrs attrs;
  LineRange lines;
  StringId doc = StringId::kNone;
  StringId parent = StringId::kNone;
  TypeHint enum_type;
  std::vector<StringId> interfaces;
  std::vector<StringId> included_enums;
  std::vector<StringId> traits;
  std::vector<Requirement> requirements;
  std::vector<UserAttribute> user_attributes;
  std::vector<StringId> type_parameters;
  std::vector<UpperBound> upper_bounds;
  std::vector<ClassConstant> constants;
  std::vector<Property> properties;
  std::vector<Func> methods;
};

struct Constant {
  StringId name;
  Attrs attrs;
  Value value;  // Uninit if the function 86cinit_NAME computes it.
};

struct TypeAlias {
  StringId name;
  Attrs attrs;
  LineRange lines;
  TypeHint hint;
  Value structure;
  std::vector<UserAttribute> user_attributes;
  bool is_case_type = false;
  // The members of a union after the first, which is `hint`.
  std::vector<TypeHint> alternatives;
  // `structure` as an optimizer resolved it in advance, or Uninit.
  Value resolved_structure;
};

struct Module {
  StringId name;
  Attrs attrs;
  LineRange lines;
  std::vector<UserAttribute> user_attributes;
};

// The compiler's error, which is raised when the unit is loaded.
struct UnitFatal {
  FatalOp op;
  int32_t line;
  StringId message;
};

struct Unit {
  StringId path = StringId::kEmpty;
  StringId module = StringId::kNone;  // The module that the unit belongs to.
  std::optional<UnitFatal> fatal;
  std::vector<UserAttribute> user_attributes;
  std::vector<Func> functions;
  std::vector<Class> classes;
  std::vector<Constant> constants;
  std::vector<TypeAlias> aliases;
  std::vector<Module> modules;
};

// Defined in semantics.h, which few files need.
struct Semantics;
extern const Semantics kSemantics4165;

// A complete test case. The first unit is the main unit. A copy shares the pool.
struct Program {
  std::shared_ptr<Pool> pool;
  std::vector<Unit> units;
  RuntimeOptions options;
  // Never null. It must outlive the program.
  const Semantics* semantics = &kSemantics4165;

  // An empty program whose pool is layered over the library's.
  static Program New();

  // Also resets `options` to the defaults of `new_semantics`.
  void SetSemantics(const Semantics& new_semantics);
  // The options that differ from the defaults of `semantics`, as RuntimeOptions::Set() takes them.
  std::vector<std::string> GetOptionSettings() const;
};

// Calls visit(unit, class or null, func) for each function: unit by unit, top-level functions
// first, then class by class. This order defines FuncIndex.
template <typename MaybeConstProgram, typename Visit>
void ForEachFunc(MaybeConstProgram& program, Visit visit) {
  for (auto& unit : program.units) {
    for (auto& func : unit.functions) visit(unit, decltype(unit.classes.data()){}, func);
    for (auto& cls : unit.classes) {
      for (auto& method : cls.methods) visit(unit, &cls, method);
    }
  }
}

uint64_t CountInstructions(const Program& program);

// Null if there is none of that name.
const UserAttribute* FindUserAttribute(const Pool& pool, const std::vector<UserAttribute>& list,
                                       absl::string_view name);

}  // namespace hhfuzz
