#pragma once

// The declarations of a whole program, resolved, and the facts that the analysis gathers on them.
// Linking and lookup are written here apart from the evaluator's, so that each checks the other.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/program.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/library/library.h"
#include "optimizer/index/facts.h"
#include "optimizer/index/hierarchy.h"
#include "optimizer/index/member_table.h"
#include "optimizer/types/predicate.h"

namespace hhfuzz::opt {

// A type hint, resolved. The default checks nothing.
struct Constraint {
  Predicate predicate = Predicate::OfKinds(kCell);
  bool is_soft = false;        // A value that fails only warns.
  bool takes_classes = false;  // A class may pass by becoming its name.
  bool is_bounded = false;     // It stands for the upper bounds of a type parameter.

  bool AlwaysHolds(TypeContext& context, Type type) const {
    return predicate.Failing(context, type).empty();
  }
  // The type of a value of `type` after it has been checked.
  Type GetCheckedType(TypeContext& context, Type type) const;
};

// The class whose code a function is, which decides `self`, `$this` and visibility.
struct Scope {
  const ClassInfo* cls = nullptr;
  bool is_known = true;
  // The code of a trait runs as that of its users, so it is not known unless there is just one.
  const ClassInfo* trait = nullptr;

  bool operator==(const Scope&) const = default;
};

// What a function needs of its caller, and gives to its callees.
enum class Coeffects : uint8_t { kPure, kDefaults, kOther };

struct FuncInfo {
  const Func* decl = nullptr;
  const Unit* unit = nullptr;
  const ClassInfo* cls = nullptr;  // The one that declares it.
  const NativeFunc* native = nullptr;
  Scope scope;
  FuncIndex number = Dependencies::kNoFunc;  // None for the library's.
  absl::Span<const Constraint> params;
  const Constraint* result = nullptr;
  uint32_t fixed_params = 0;  // All but a variadic one.
  uint32_t named_params = 0;  // These come first.
  // The named parameters, and the positional ones up to the last that has no default value.
  uint32_t required_params = 0;
  uint32_t inout_params = 0;
  Coeffects coeffects = Coeffects::kOther;
  bool is_reified = false;
  // Entering it may raise for a reason other than its arguments, its coeffects or its module.
  bool has_special_entry = false;
  // A library function that can write any property, as unserialize() does.
  bool exposes_properties = false;
  // An 86pinit or 86sinit as a compiler writes it, in a family of classes that has no other kind.
  bool is_plain_initializer = false;
  bool is_created = false;  // A closure body that some CreateCl names.

  Fact returned;
  Fact memoized;
  absl::Span<Fact> captures;

  bool is_library() const { return number == Dependencies::kNoFunc; }
  bool has(Attr attr) const { return decl->attrs.has(attr); }
  bool has(FuncFlag flag) const { return decl->flags.has(flag); }
  bool has_this() const { return cls != nullptr && !has(Attr::kStatic); }
};

// A private or static property. Only for these does the index see every write.
struct PropInfo {
  const Property* decl;
  const ClassInfo* cls;
  Constraint constraint;
  Fact contents;
  bool is_hint_enforced = false;  // A value that fails `constraint` is never stored.
  // It may start as null or unset, in which case a failed update leaves null, whatever its hint.
  bool may_become_null = false;
};

struct ConstantInfo {
  Type value;  // Bottom if it has none, or if `initializer` computes it.
  FuncInfo* initializer = nullptr;
  const ClassConstant* decl = nullptr;  // Null for a global constant.
  const ClassInfo* cls = nullptr;
};

// A name that may refer to more members than this is treated as unknown.
inline constexpr size_t kMaxCandidates = 12;

// What a name may refer to at run time.
template <typename Member>
class Candidates {
 public:
  bool is_complete = false;  // The lookup finds one of members(), or fails.
  bool is_certain = false;   // `is_complete`, and the lookup never fails.

  Candidates() = default;
  Candidates(bool complete, bool certain) : is_complete(complete), is_certain(certain) {}

  absl::Span<Member* const> members() const { return {members_.data(), count_}; }
  // The one class that has them all, declared or from a trait, or null.
  const ClassInfo* holder() const { return holder_; }
  // Null stands for a member of which nothing is known.
  void Add(Member* member, const ClassInfo* holder = nullptr) {
    holder_ = count_ == 0 || holder_ == holder ? holder : nullptr;
    if (member == nullptr || count_ == members_.size()) {
      is_complete = is_certain = false;
    } else if (!std::ranges::contains(members(), member)) {
      members_[count_++] = member;
    }
  }

 private:
  uint32_t count_ = 0;
  const ClassInfo* holder_ = nullptr;
  std::array<Member*, kMaxCandidates> members_{};
};

enum class CallStyle : uint8_t { kObject, kClass, kConstructor };

enum class NameKind : uint8_t { kFunction, kClass, kConstant };

class Index {
 public:
  // Indexes the library. Call it once for each instance.
  void BuildLibrary(TypeContext& context, const Semantics& semantics);
  void Build(TypeContext& context, const Program& program, Index& library);

  absl::Span<FuncInfo> funcs() { return absl::MakeSpan(funcs_); }
  absl::Span<const PropInfo> properties() const { return properties_; }
  Dependencies& dependencies() { return dependencies_; }
  const Semantics& semantics() const { return *semantics_; }
  const String& constructor_name() const { return *library_->constructor_name_; }
  // If false, locking `object` has no effect.
  bool MayHaveConstProperties(Type object) const;

  // Each is null if there is none.
  const ClassInfo* FindClass(const String& name) const { return hierarchy_.Find(name); }
  const ClassInfo* FindClass(absl::string_view name) const { return hierarchy_.Find(name); }
  FuncInfo* FindFunction(const String& name);
  // The function that FCallFuncD and ResolveFunc mean by `name`.
  FuncInfo* FindDirectCallee(const String& name);
  const TypeAlias* FindAlias(const String& name) const;
  const ConstantInfo* FindConstant(const String& name) const;
  // A closure's name is known only in its unit.
  FuncInfo* FindClosureBody(const Unit& unit, const String& name);

  // Whether using the name must fail, here and on HHVM, whose library is larger than ours.
  bool IsUndeclared(NameKind kind, const String& name);

  // `receiver` is an object or a class type.
  Candidates<FuncInfo> FindMethod(Type receiver, const String& name, Scope scope, CallStyle style);
  // Whether no class of `receiver` has such a method.
  bool LacksMethod(Type receiver, const String& name) const;
  Candidates<const ConstantInfo> FindClassConstant(Type cls, const String& name) const;
  Candidates<PropInfo> FindStaticProperty(Type cls, const String& name, Scope scope) const;
  // A private property that code of `scope` sees on its class's instances, if that is tracked.
  PropInfo* FindPrivateProperty(Scope scope, const String& name) const;
  // The classes whose code that of `trait` runs as.
  const Candidates<const ClassInfo>& GetTraitUsers(const ClassInfo& trait) const {
    return members_[hierarchy_.GetClassIndex(trait)].users;
  }

  // While no plain initializer of a family of classes can raise or run other code, nothing sees a
  // computed property before it has its value.
  void MarkInitializerSideEffects(const ClassInfo& cls);
  bool InitializesWithoutSideEffects(const ClassInfo& cls) {
    return !GetMembers(*GetMembers(cls).plain_root).has_side_effects;
  }

  // Each records a write of `type`, which may be Uninit. A null `name` means any property.
  void StoreProperty(PropInfo& property, Type type);
  void StorePrivateProperty(Scope scope, const String* name, Type type);
  void StoreStaticProperty(Type cls, const String* name, Type type);
  void ExposeProperties();

  // The predicate of `instanceof`. Some interfaces also accept arrays and strings.
  Predicate InstanceTest(const ClassInfo& cls) const;
  Constraint Resolve(const TypeHint& hint, Scope scope) const;
  // The hint of a property that `source` declares, which is `cls` or one of its traits.
  Constraint Resolve(const Property& property, const ClassInfo& source, const ClassInfo& cls) const;

 private:
  using Methods = MemberTable<FuncInfo, NameCase::kSignificant>;
  using Properties = MemberTable<PropInfo, NameCase::kSignificant>;
  using Constants = MemberTable<const ConstantInfo, NameCase::kSignificant>;

  // Where a class's members start in funcs_, properties_ and constants_.
  struct ClassMembers {
    uint32_t first_method = 0;
    uint32_t first_property = 0;
    uint32_t property_count = 0;
    uint32_t first_constant = 0;
    Fact stored_by_any_name;
    // The traits that give the class members, directly or not.
    absl::Span<const ClassInfo* const> traits;
    Candidates<const ClassInfo> users{true, true};
    // Its first ancestor in this hierarchy, if that family has only plain initializers.
    const ClassInfo* plain_root = nullptr;
    bool has_side_effects = false;  // For a `plain_root`: some initializer in its family may throw.
  };

  // In index.cc.
  void BuildTables(TypeContext& context, const Pool& pool, absl::Span<const Unit> units);
  void BuildMemberTables();
  void DeclareFunctions(absl::Span<const Unit> units);
  bool ScopeClosures();
  void InitializeFuncInfo(FuncInfo& func);
  void DeclareGlobals(absl::Span<const Unit> units);
  void DeclareProperties(ClassInfo& cls);
  void DeclareProperty(ClassInfo& cls, const ClassInfo& source, const Property& decl,
                       bool tracks_all_writes);
  void DeclareConstants(const ClassInfo& cls);
  void EnterMembers(const ClassInfo& cls, const ClassInfo& source, uint32_t& next_property);
  ClassMembers& GetMembers(const ClassInfo& cls) { return members_[hierarchy_.GetClassIndex(cls)]; }
  absl::Span<FuncInfo> GetMethods(const ClassInfo& cls) {
    return {funcs_.data() + GetMembers(cls).first_method, cls.decl->methods.size()};
  }
  absl::Span<PropInfo> GetProperties(const ClassInfo& cls) {
    return {properties_.data() + GetMembers(cls).first_property, GetMembers(cls).property_count};
  }
  // In traits.cc.
  void FindTraitUsers();
  Scope GetMethodScope(const ClassInfo& cls, const Func& method) const;
  bool TracksAllWrites(const ClassInfo& cls);
  // In initializers.cc.
  void FindPlainInitializers();
  bool HasInitializer(const ClassInfo& cls) const;
  bool HasPlainInitializers(const ClassInfo& cls);
  // In constraints.cc.
  // `remaining_names` limits how many aliases and enums one hint may expand.
  Constraint ResolveEnum(const ClassInfo& cls, int& remaining_names) const;
  // A member of an alias, or the base type of an enum.
  Constraint ResolveNested(const TypeHint& hint, int& remaining_names) const;
  Constraint ResolveAlias(const TypeAlias& alias, int& remaining_names) const;
  Constraint ResolveName(const String& name, Scope scope, int& remaining_names) const;
  Constraint ResolveBounds(const TypeHint& hint, absl::Span<const TypeHint> bounds,
                           Scope scope) const;
  Constraint ResolveBounded(const TypeHint& hint, const FuncInfo& func) const;
  // Whether initializing a class may find that the hint is an alias of callable or of nothing.
  bool MayHaveInvalidHint(const Property& property, const ClassInfo& source) const;
  // In members.cc.
  Candidates<FuncInfo> FindMethodFamily(Type receiver, const String& name, Scope scope,
                                        CallStyle style);
  bool Includes(const ClassInfo& cls, const ClassInfo& other, int& remaining_steps) const;
  void StoreEverywhere(absl::Span<PropInfo> properties, bool is_static, Fact& seen, Type type);

  TypeContext* context_ = nullptr;
  const Pool* pool_ = nullptr;
  const RuntimeOptions* options_ = nullptr;
  const Semantics* semantics_ = nullptr;
  Index* library_ = nullptr;
  const String* constructor_name_ = nullptr;
  Hierarchy hierarchy_;
  Dependencies dependencies_;
  Arena arena_;

  std::vector<FuncInfo> funcs_;
  std::vector<PropInfo> properties_;
  std::vector<ConstantInfo> constants_;
  std::vector<ClassMembers> members_;
  NameMap<FuncInfo*> functions_;
  NameMap<const TypeAlias*> aliases_;
  NameMap<ConstantInfo, NameCase::kSignificant> globals_;
  Methods methods_;
  Properties private_properties_;
  Properties static_properties_;
  Constants class_constants_;

  bool knows_all_members_ = true;
  bool has_const_properties_ = false;
  std::optional<bool> loads_code_;  // Whether an instruction may bring more declarations.
  Fact stored_in_any_static_;
  Fact stored_in_any_instance_;
  std::vector<const ClassInfo*> traits_;
  std::vector<const FuncInfo*> creators_;
};

}  // namespace hhfuzz::opt
