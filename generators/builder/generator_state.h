#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "bytecode/ir/builder.h"
#include "bytecode/ir/program.h"
#include "generators/builder/decision_source.h"
#include "generators/builder/features.h"
#include "generators/builder/inferred_type.h"
#include "generators/builder/instruction_set.h"
#include "generators/builder/name_table.h"
#include "generators/builder/pending_declarations.h"
#include "generators/builder/stable_list.h"

namespace hhfuzz::gen {

// An index into GeneratorState::classes, or 0 for no class.
using ClassIndex = uint32_t;

struct Member;

// The signature and call properties of a function, of a method with all its overrides, or of all
// callables of one type.
struct FunctionInfo {
  static constexpr uint32_t kMaxParams = 4;
  enum class Kind : uint8_t { kSignature, kFunction, kMethod, kStaticMethod, kClosure };
  // The main operation of a short body: computing the result from the parameters, or writing or
  // reading `target_property`. kNone is an unrestricted body.
  enum class Purpose : uint8_t { kNone, kCompute, kWriteProperty, kReadProperty };
  struct Parameter {
    Type type;
    TypeHint hint;
    Type type_on_return;  // The type that an inout parameter has when the function returns.
  };

  bool is_inout(uint32_t param) const { return (inout >> param & 1) != 0; }

  Kind kind = Kind::kSignature;
  StringId name = StringId::kNone;
  ClassIndex owner = 0;
  const PendingClass* trait = nullptr;  // The trait from which `owner` imports the method, or null.
  Attr visibility = Attr::kPublic;
  FuncFlags flags;

  std::array<Parameter, kMaxParams> params;
  uint32_t param_count = 0;  // Excludes a variadic parameter.
  uint32_t required_count = 0;
  uint32_t inout = 0;  // Bit i is set if parameter i is inout.
  // The first `named_count` parameters are named, and count in `required_count`. Bit i of
  // `optional_named` is set if named parameter i has a default value.
  uint32_t named_count = 0;
  uint32_t optional_named = 0;
  bool accepts_unknown_names = false;
  bool is_variadic = false;
  bool is_reified = false;
  // Whether the first parameter is a small read-only int that bounds the recursion depth.
  bool has_fuel = false;
  Type result;  // The awaited type for an async function, and the yielded type for a generator.
  TypeHint result_hint;
  Purpose purpose = Purpose::kNone;
  const Member* target_property = nullptr;  // The property that `purpose` refers to, or null.

  // Whether new call sites may use the function. Set only after its body is complete, so every call
  // cycle passes through a fuel parameter.
  bool is_reusable = false;
  // Whether it calls, directly or not, a function whose body was incomplete.
  bool calls_back = false;
  bool has_meth_caller = false;
  bool has_reserved_name = false;  // Whether the runtime calls the method by name.
  bool is_abstract = false;
  // Whether the method is private and no subclass declares its name yet.
  bool may_be_shadowed = false;
  bool may_throw = false;
  uint32_t cost = 0;  // The estimated number of evaluator steps for one call.
};

// A method that the runtime calls implicitly, during an instruction.
enum class MagicMethod : uint8_t { kToString, kClone, kCount, kIterate, kMemoKey, kInvoke };

// One class of a hierarchy. Its members are declared in `decl`, `trait` or `interface`.
struct ClassInfo {
  PendingClass* decl = nullptr;
  PendingClass* trait = nullptr;
  PendingClass* interface = nullptr;
  ClassIndex parent = 0;
  // The classes of the hierarchy have the indexes [root, end). A parent precedes its children.
  ClassIndex root = 0;
  ClassIndex end = 0;
  bool is_abstract = false;
  // Only a root can be an interface. Its direct children then have no parent class, and all use
  // `trait`.
  bool is_interface = false;
  bool shares_trait = false;  // Whether a subclass also uses `trait`.
  uint8_t markers = 0;        // Bit i is set if the class implements GeneratorState::markers[i].

  // The remaining fields describe the whole hierarchy, and are valid only in its root.
  struct MagicMethodSlot {
    enum class Status : uint8_t { kAbsent, kInProgress, kFinalized };
    Status status = Status::kAbsent;
    uint32_t func_info = 0;
  };
  std::array<MagicMethodSlot, static_cast<size_t>(MagicMethod::kInvoke) + 1> magic_methods;
  bool is_throwable = false;
  bool is_const = false;
  bool may_fail_to_initialize = false;
  bool has_objects = false;
  bool is_reified = false;
  bool has_soft_generics = false;
  // False while the constructor or its arguments are being generated.
  bool is_constructible = false;
  uint32_t constructor = 0;  // An index into GeneratorState::func_infos, or 0.
};

// A property, constant, enum case or global variable.
struct Member {
  enum class Kind : uint8_t {
    kProperty,
    kStaticProperty,
    kClassConstant,
    kTypeConstant,
    kEnumCase,
    kGlobalConstant,
    kGlobal,
  };
  Kind kind = Kind::kProperty;
  StringId name = StringId::kNone;
  Type type;
  ClassIndex owner = 0;
  PendingClass* declaring_class = nullptr;
  Attr visibility = Attr::kPublic;
  // Whether 86pinit, 86sinit, 86linit or 86cinit computes the initial value.
  bool is_computed = false;
  bool is_lsb = false;
  bool has_reserved_name = false;  // Whether a library class declares the member.
  // Whether a well-typed access can throw, as for a const, readonly or late-init property.
  bool access_may_throw = false;
  bool initializer_fails = false;  // Whether computing the initial value throws or is cyclic.
  bool is_abstract = false;        // Whether only concrete subclasses define a value.
  // Whether the member is private and no subclass declares its name yet.
  bool may_be_shadowed = false;
};

// A closure class that `creator` has instantiated and may instantiate again.
struct ClosureSite {
  static constexpr uint32_t kMaxCaptures = 2;
  const PendingFunc* creator = nullptr;
  uint32_t signature = 0;  // `signature` and `body` are indexes into GeneratorState::func_infos.
  uint32_t body = 0;
  std::array<Type, kMaxCaptures> captures;
  uint32_t capture_count = 0;
};

// The abstract state of the variables and the stack at one program point.
struct FlowState {
  static constexpr uint32_t kMaxVariables = 10;
  std::array<Type, kMaxVariables> variables;
  // Mask of the variables that are set on every path. Unlike the inferred types, it is sound.
  uint32_t certainly_set = 0;
  int32_t stack_depth = 0;
  // The estimated probability, in percent, that a call reaches this point.
  uint8_t probability = 100;
  bool is_reachable = false;
};

// The features, value kind, literal and statement that one program uses disproportionately often.
// Most bugs need several related choices, which independent draws rarely produce.
struct GeneratorBias {
  Features features;
  ValueKindMask value_kind = kInt;
  uint32_t value_kind_percent = 0;
  LiteralIndex literal_index = kZeroLiteralIndex;
  uint32_t literal_percent = 0;
  uint32_t class_as_string_percent = 0;  // The probability that a class value replaces a string.
  uint32_t statement = 0;  // The slot of the preferred statement generator in its sampler.
};

// The configuration, symbol tables and size budget of the program being generated.
class GeneratorState {
 public:
  static constexpr uint32_t kMaxUsedUnits = 3;

  // Reusable storage for one function under construction.
  struct FunctionBuffers {
    FuncBuilder code;
    std::vector<FlowState> labels;
  };

  // Clears `target` and resets the state, for a program of `size` instructions with the features
  // `chosen`. The caller must set `random` and `semantics` first.
  void Start(Program& target, Features chosen, uint32_t size);

  bool HasOpcode(Op op) const { return gen::HasOpcode(instruction_set, op); }
  bool HasFeature(Feature feature) const { return features.has(feature); }
  // Returns true with probability `percent` if `feature` is enabled. For a feature of `bias`, the
  // probability is tripled, up to kMaxBoostedPercent.
  bool ShouldUse(Feature feature, uint32_t percent) {
    constexpr uint32_t kMaxBoostedPercent = 70;
    if (bias.features.has(feature))
      percent = std::max(percent, std::min(3 * percent, kMaxBoostedPercent));
    return HasFeature(feature) && random.DrawChance(percent);
  }
  void BoostFeature(Feature feature) {
    features.set(feature);
    bias.features.set(feature);
  }
  StringId InternName(absl::string_view text) { return names.InternName(text); }
  // Returns `name`, of a class or function, rarely with the case of its first letter inverted.
  StringId MaybeChangeCase(StringId name);
  Pool& pool() const { return *program->pool; }
  uint32_t ChooseUnit() { return random.DrawBelow(static_cast<uint32_t>(program->units.size())); }
  // `index` is at most kMaxUsedUnits, which gives the path of a unit that main() does not need.
  StringId GetUnitPath(size_t index);
  bool is_over_budget() const { return instruction_count >= instruction_limit; }

  void ChooseBias();
  // Returns one kind of `type`, preferring common kinds and `enabled_kinds`.
  ValueKindMask ChooseValueKind(Type type);
  LiteralIndex ChooseLiteralIndex();
  // Usually returns `type.literal_index`, and otherwise an adjacent or arbitrary index.
  LiteralIndex ChooseLiteralIndexNear(Type type);

  bool IsSubtype(Type actual_type, Type expected_type) const {
    if (!actual_type.is(expected_type.kinds)) return false;
    return expected_type.detail == 0 || expected_type.detail == actual_type.detail ||
           !actual_type.may_be(kHasDetail) || IsDetailSubtype(actual_type, expected_type);
  }
  Type JoinTypes(Type a, Type b) const { return a == b ? a : JoinDistinctTypes(a, b); }
  bool IsSubclass(ClassIndex cls, ClassIndex ancestor) const;
  bool HasParent(ClassIndex cls) const {
    return classes[cls].parent != 0 && !classes[classes[cls].parent].is_interface;
  }
  ClassInfo& GetRootClass(ClassIndex cls) { return classes[classes[cls].root]; }
  // Returns a class name through which the static members of `cls` are accessible.
  StringId GetClassName(ClassIndex cls) const {
    return classes[classes[cls].is_interface ? cls + 1 : cls].decl->name;
  }
  // Returns one of the most recently declared classes. At least one class must exist.
  ClassIndex ChooseRecentClass();
  bool CanAccess(ClassIndex from, ClassIndex owner, Attr visibility) const;
  // False for a trait, which would not load. `cls` is null for a function.
  bool MayHaveInternalMembers(const Class* cls) const;
  bool IsLiteralType(Type type) const;

  const Shape& GetShape(Type container) const { return shapes[container.detail]; }
  // Sets the entry for `key` in `shape`, which must not be in `shapes` yet. Ignores a new key if
  // `shape` is full.
  void SetEntry(Shape& shape, Type key, Type element) const;
  // Returns the join of the element types of `container`, or the widest element type if none is
  // known.
  Type GetElementType(Type container) const;
  // Returns the array kind (kVec, kDict or kKeyset) whose key rules `container` follows, or its own
  // kinds if that is unknown.
  ValueKindMask GetLayoutKind(Type container) const;

  DecisionSource random;
  const Semantics* semantics = &kSemantics4165;
  HhvmVersion instruction_set = HhvmVersion::k2024;  // That of `semantics`.
  Features features;
  GeneratorBias bias;
  NameTable names;
  PendingDeclarations pending_declarations;
  Program* program = nullptr;
  Heap scratch_heap;  // Holds literals until they are interned in the pool.

  // Index 0 of `shapes`, `func_infos`, `classes` and `members` means "unknown".
  StableList<Shape> shapes;
  StableList<FunctionInfo> func_infos;
  StableList<ClassInfo> classes;
  StableList<Member> members;
  StableList<FunctionBuffers> function_buffers;

  // Marker interfaces, which have no members. An entry is null until a class implements it.
  std::array<PendingClass*, 3> markers{};
  ClosureSite last_closure;
  ClassIndex last_throwable = 0;
  StringId context_class = StringId::kNone;  // The class of memo-sensitive implicit contexts.

  ValueKindMask enabled_kinds = 0;
  uint32_t errors_per_mille = 0;

  // Whether an error handler converts type-hint violations to exceptions.
  bool hint_errors_throw = false;
  uint32_t instruction_count = 0;
  uint32_t instruction_limit = 0;
  int32_t line = 0;

 private:
  bool IsDetailSubtype(Type actual_type, Type expected_type) const;
  Type JoinDistinctTypes(Type a, Type b) const;
};

// Returns the index of a random item that satisfies `predicate` among the last kWindow items of
// `list`, or 0. The window keeps generation time linear, and concentrates uses on the same
// declarations.
template <typename T, typename Predicate>
uint32_t ChooseRecent(DecisionSource& random, const StableList<T>& list, Predicate predicate) {
  constexpr uint32_t kWindow = 16;
  const uint32_t first = list.size() > kWindow ? list.size() - kWindow : 1;
  uint32_t accepted = 0;
  for (uint32_t i = first; i < list.size(); ++i) {
    if (predicate(list[i])) accepted |= 1U << (i - first);
  }
  return accepted == 0 ? 0 : first + random.PickSetBit(accepted);
}

}  // namespace hhfuzz::gen
