#pragma once

// Declarations once they are linked: names resolved, inheritance applied and traits copied in.
// None of this changes during a run, so the library's part is shared by all runs.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "bytecode/ir/name_map.h"
#include "bytecode/ir/program.h"
#include "bytecode/library/library.h"
#include "bytecode/values/object.h"

namespace hhfuzz::eval {

class Machine;
struct LinkedAlias;
struct LinkedClass;

// Every class is linked anew for each run, and most have too few members to be worth an allocation.
template <typename T>
using ShortList = absl::InlinedVector<T, 4>;

// A set of Kinds.
using KindSet = uint32_t;
template <typename... Kinds>
constexpr KindSet MakeKindSet(Kinds... kinds) {
  return ((KindSet{1} << static_cast<int>(kinds)) | ... | 0);
}
inline constexpr KindSet kAllKinds = ~KindSet{0};
inline constexpr KindSet kArrayKinds = MakeKindSet(Kind::kVec, Kind::kDict, Kind::kKeyset);
inline constexpr KindSet kKeyKinds = MakeKindSet(Kind::kInt, Kind::kString);
inline constexpr KindSet kClassKinds = MakeKindSet(Kind::kClass, Kind::kLazyClass);
inline bool Has(KindSet kinds, const Value& value) {
  return (kinds & MakeKindSet(value.kind())) != 0;
}

// The values that a type hint accepts: any value of `kinds`, and those that pass `test`.
struct HintMeaning {
  // No value passes kNothing or kNoReturn. They differ in where a declaration may use them.
  enum class Test : uint8_t {
    kNone,
    kThis,
    kCallable,
    kInstance,
    kUnion,
    kNothing,
    kNoReturn,
    kUnresolved
  };
  KindSet kinds = kAllKinds;
  Test test = Test::kNone;
  const LinkedClass* cls = nullptr;    // For kInstance.
  const LinkedAlias* alias = nullptr;  // For kUnion.

  bool operator==(const HintMeaning&) const = default;
};

struct LinkedHint {
  HintMeaning meaning;  // A class or an alias stays kUnresolved: it may be defined later.
  HintFlags flags;
  const String* name = nullptr;
};

// A declared type, and the upper bounds that it has as a type parameter.
struct TypeCheck {
  KindSet always_passing = kAllKinds;
  LinkedHint hint;
  std::vector<LinkedHint> bounds;
};

// Why a definition failed.
struct LinkError {
  std::string message;
  int32_t line = 0;
  const String* missing = nullptr;  // A required class or alias that is not defined.
};

struct LinkedUnit {
  const Unit* decl = nullptr;
  const String* path = nullptr;
  bool is_library = false;
  bool is_defined = false;
  FuncIndex first_func = 0;
  // Raised when the unit is loaded, the notices first.
  std::vector<LinkError> notices;
  std::optional<LinkError> error;

  struct Closure {
    const Class* decl;
    FuncIndex first_func;
    const LinkedClass* linked;  // Null until one is created.
  };
  NameMap<Closure> closures;
};

struct GenericInfo {
  bool is_reified = false;
  bool is_soft = false;
  bool only_warns = false;
};

// A native function that needs more of the run than a Host offers.
using RuntimeFn = Value (*)(Machine& m, const NativeCall& call);

inline constexpr FuncIndex kLibraryFunc = ~FuncIndex{0};

struct LinkedFunc : FuncRef {
  const Func* decl = nullptr;
  LinkedUnit* unit = nullptr;
  FuncIndex index = kLibraryFunc;
  uint32_t id = 0;  // Unlike `index`, differs between the copies of a trait's method.

  uint32_t fixed_params = 0;  // The parameter count, without a variadic parameter.
  uint32_t named_params = 0;  // These come first, and count in `fixed_params`.
  // The named parameters, optional or not, and the positional ones up to the last required one.
  uint32_t required_params = 0;
  uint32_t inout_params = 0;
  uint32_t frame_cells = 0;  // Locals, then two cells for each iterator.
  // Has no variadic, generics, coeffect rules or captures: a call only passes its arguments.
  bool has_simple_entry = false;
  // Also has code, and nothing that a caller must check but the arguments' number and types.
  bool is_plain_callee = false;
  bool is_resumable = false;  // Async, or a generator.
  bool is_reified = false;
  bool has_coeffects_local = false;
  std::vector<TypeCheck> param_checks;  // Empty if none can fail.
  TypeCheck return_check;
  std::vector<GenericInfo> generics;

  const NativeFunc* native = nullptr;
  RuntimeFn runtime_native = nullptr;

  // For methods:
  // The class that first declares this method, or the method that it overrides.
  const LinkedClass* base = nullptr;
  bool has_private_ancestor = false;
  bool is_from_trait = false;

  const LinkedClass* owner() const;
  bool is(Attr attr) const { return decl->attrs.has(attr); }
  bool is(FuncFlag flag) const { return decl->flags.has(flag); }
  // A closure's body is called on the closure, even if it is static.
  bool needs_instance() const { return !is(Attr::kStatic) || is(FuncFlag::kClosureBody); }
  bool takes_inout(uint32_t position) const {
    return position < fixed_params && decl->params[position].is_inout;
  }
  // Null if there is none. `param_name` has no '$'.
  const Param* FindNamedParam(StringId param_name) const;
  std::string FullName() const;
};

struct LinkedProperty {
  const String* name;
  Attrs attrs;
  const LinkedClass* cls;  // The class that last declared the property.
  Value initial;
  const TypeCheck* check;
  // For a static property: the class that stores it, and its slot in that class.
  const LinkedClass* storage_class = nullptr;
  uint32_t storage_slot = 0;

  bool is(Attr attr) const { return attrs.has(attr); }
};

// Whether the declared initial value is checked against the property's type.
inline bool NeedsInitialCheck(const LinkedProperty& property) {
  return !property.initial.is_uninit() &&
         !property.attrs.has_any({Attr::kSysInitialVal, Attr::kInitialSatisfiesTc});
}

struct LinkedConstant {
  const String* name;
  const ClassConstant* decl;
  const LinkedClass* cls;  // The declaring class.
  bool is_abstract;

  // An abstract constant may still have a default.
  bool lacks_value() const { return is_abstract && !decl->value && decl->coeffects.empty(); }
};

// Entries in order, some of which can be found by name.
template <typename T>
class MemberTable {
 public:
  const T* Find(const String& name) const { return At(slots_.Find(name)); }
  const T* Find(absl::string_view name) const { return At(slots_.Find(name)); }
  T* FindMutable(const String& name) { return const_cast<T*>(Find(name)); }
  T& Add(const T& entry) {
    slots_[*entry.name] = static_cast<uint32_t>(entries_.size());
    return AddHidden(entry);
  }
  T& AddHidden(const T& entry) { return entries_.emplace_back(entry); }

  uint32_t GetSlotIndex(const T& entry) const {
    return static_cast<uint32_t>(&entry - entries_.data());
  }
  uint32_t size() const { return static_cast<uint32_t>(entries_.size()); }
  const T& operator[](uint32_t slot) const { return entries_[slot]; }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  const T* At(const uint32_t* slot) const { return slot != nullptr ? &entries_[*slot] : nullptr; }

  ShortList<T> entries_;
  NameMap<uint32_t, NameCase::kSignificant> slots_;
};

struct LinkedRequirement {
  Requirement::Kind kind;
  const String* name;
};

// What an instance keeps after its declared properties.
enum class Layout : uint8_t { kPlain, kCollection, kClosure, kGenerator, kWaitHandle };

struct LinkedClass : ClassRef {
  const Class* decl = nullptr;
  LinkedUnit* unit = nullptr;
  uint32_t id = 0;     // Dense over the library's classes and then the program's.
  uint32_t depth = 0;  // The number of ancestors.
  Layout layout = Layout::kPlain;
  bool is_throwable = false;
  bool is_mock = false;
  bool has_memo_slot = false;  // After the properties and the layout's own slots.
  bool needs_initialization = false;
  bool is_reified = false;
  bool has_reified_parent = false;
  std::vector<GenericInfo> generics;
  // Values other than objects that count as instances, as arrays do of Traversable.
  KindSet admitted_kinds = 0;
  KindSet enum_kinds = 0;       // Of an enum's values: ints, strings or both.
  KindSet enum_hint_kinds = 0;  // What a hint that names the enum accepts.

  ShortList<const ClassRef*> all_interfaces;
  ShortList<const LinkedClass*> declared_interfaces;
  ShortList<const LinkedClass*> traits;
  std::vector<const LinkedClass*> included_enums;  // Includes those included transitively.
  std::vector<LinkedRequirement> requirements;

  // Its own methods and its traits'. Inherited ones are found through the parent.
  ShortList<const LinkedFunc*> methods;
  NameMap<const LinkedFunc*, NameCase::kSignificant> methods_by_name;
  ShortList<const LinkedFunc*> abstract_methods;  // Includes inherited methods.
  const LinkedFunc* constructor = nullptr;
  // 86pinit from the root class down, 86sinit, and 86linit.
  ShortList<const LinkedFunc*> property_initializers;
  ShortList<const LinkedFunc*> static_initializers;
  ShortList<const LinkedFunc*> lsb_initializers;

  MemberTable<LinkedProperty> properties;  // By slot. An ancestor's private ones are hidden.
  ShortList<uint32_t> print_order;  // The order of the slots: the class's own before its parent's.
  MemberTable<LinkedProperty> static_properties;
  MemberTable<LinkedConstant> constants;

  const LinkedClass* super() const { return static_cast<const LinkedClass*>(parent); }
  bool is(Attr attr) const { return decl->attrs.has(attr); }
  bool is_any(Attrs attrs) const { return decl->attrs.has_any(attrs); }
  // Whether it is, extends or implements `other`.
  bool IsSubtypeOf(const LinkedClass& other) const;

  // Null if there is none. `name` is a String or a string_view.
  template <typename Name>
  const LinkedFunc* FindMethod(const Name& name) const {
    for (const LinkedClass* cls = this; cls != nullptr; cls = cls->super()) {
      if (const auto* method = cls->methods_by_name.Find(name)) return *method;
    }
    return nullptr;
  }
};

struct LinkedAlias {
  const TypeAlias* decl;
  HintMeaning meaning;
  std::vector<HintMeaning> tested_members;  // Of a union: those with a test. None is a union.
};

inline const LinkedClass* LinkedFunc::owner() const { return static_cast<const LinkedClass*>(cls); }
inline const LinkedClass& Linked(const ClassRef& cls) {
  return static_cast<const LinkedClass&>(cls);
}
inline const LinkedFunc& Linked(const FuncRef& func) {
  return static_cast<const LinkedFunc&>(func);
}
inline const LinkedClass& GetLinkedClass(const Object& object) { return Linked(object.cls()); }

// Compiler-made methods, such as 86pinit, have names that no source can spell.
inline bool IsGeneratedName(const String& name) { return name.view().substr(0, 2) == "86"; }

}  // namespace hhfuzz::eval
