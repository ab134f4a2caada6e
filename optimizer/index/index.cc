#include "optimizer/index/index.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "bytecode/analysis/trivial_wrappers.h"
#include "bytecode/library/hhvm_names.h"

namespace hhfuzz::opt {
namespace {

constexpr Scope kUnknownScope{.is_known = false};

bool ExposesProperties(absl::string_view name) {
  return absl::StrContains(name, "unserialize") || absl::StartsWith(name, "hphp_set_");
}

Coeffects GetCoeffects(const Pool& pool, const Func& func) {
  if (!func.coeffect_rules.empty() || func.static_coeffects.size() > 1) return Coeffects::kOther;
  if (func.static_coeffects.empty()) return Coeffects::kDefaults;
  const absl::string_view name = pool.text(func.static_coeffects[0]);
  if (name == "pure") return Coeffects::kPure;
  return name == "defaults" ? Coeffects::kDefaults : Coeffects::kOther;
}

// Whether it may declare an instance property again, whose two hints its first use then compares.
bool MayRedeclare(const ClassInfo& cls) {
  const std::vector<Property>& own = cls.decl->properties;
  int64_t remaining_comparisons = 256;
  for (const ClassInfo* base = cls.parent; base != nullptr && !own.empty(); base = base->parent) {
    const std::vector<Property>& inherited = base->decl->properties;
    remaining_comparisons -= static_cast<int64_t>(1 + own.size() * inherited.size());
    if (remaining_comparisons < 0 || !base->decl->traits.empty() ||
        std::find_first_of(
            own.begin(), own.end(), inherited.begin(), inherited.end(),
            [](const Property& a, const Property& b) {
              return a.name == b.name && !b.attrs.has_any({Attr::kStatic, Attr::kPrivate});
            }) != own.end()) {
      return true;
    }
  }
  return false;
}

// A compiler gives an abstract method a message and a Fatal.
bool HasBody(const Func& method) {
  const std::vector<Instr>& code = method.code;
  return !code.empty() &&
         !(code.size() == 2 && code[0].op() == Op::kString && code[1].op() == Op::kFatal);
}

bool LoadsCode(const FuncInfo& func) {
  return std::ranges::any_of(func.decl->code, [](const Instr& instr) {
    const Op op = instr.op();
    return op == Op::kIncl || op == Op::kInclOnce || op == Op::kReq || op == Op::kReqOnce ||
           op == Op::kReqDoc || op == Op::kEval;
  });
}

}  // namespace

void Index::BuildLibrary(TypeContext& context, const Semantics& semantics) {
  static const RuntimeOptions kDefaultOptions;
  options_ = &kDefaultOptions;
  semantics_ = &semantics;
  const Library& library = Library::Get(semantics);
  constructor_name_ = &Library::pool().string(Library::pool().Find("__construct"));
  BuildTables(context, Library::pool(), {&library.unit(), 1});
}

void Index::Build(TypeContext& context, const Program& program, Index& library) {
  library_ = &library;
  options_ = &program.options;
  semantics_ = program.semantics;
  BuildTables(context, *program.pool, program.units);
}

void Index::BuildTables(TypeContext& context, const Pool& pool, absl::Span<const Unit> units) {
  context_ = &context;
  pool_ = &pool;
  arena_.Reset();
  stored_in_any_static_ = stored_in_any_instance_ = {};
  hierarchy_.Build(*semantics_, pool, units, library_ != nullptr ? &library_->hierarchy_ : nullptr,
                   context.faults);
  members_.assign(hierarchy_.classes().size(), {});
  loads_code_.reset();
  FindTraitUsers();
  DeclareFunctions(units);
  dependencies_.Reset(funcs_.size());
  DeclareGlobals(units);
  const bool knows_scopes = ScopeClosures();
  for (FuncInfo& func : funcs_) InitializeFuncInfo(func);
  FindPlainInitializers();
  properties_.clear();
  constants_.clear();
  has_const_properties_ = library_ != nullptr && library_->has_const_properties_;
  for (ClassInfo* cls : hierarchy_.preorder()) {
    DeclareProperties(*cls);
    DeclareConstants(*cls);
  }
  if (!knows_scopes) ExposeProperties();
  BuildMemberTables();
}

void Index::BuildMemberTables() {
  methods_.Clear();
  private_properties_.Clear();
  static_properties_.Clear();
  class_constants_.Clear();
  for (const ClassInfo* cls : hierarchy_.preorder()) {
    uint32_t next_property = 0;
    EnterMembers(*cls, *cls, next_property);
    for (const ClassInfo* trait : GetMembers(*cls).traits)
      EnterMembers(*cls, *trait, next_property);
  }
  methods_.Finish();
  private_properties_.Finish();
  static_properties_.Finish();
  class_constants_.Finish();
  // A trait's property that its user gets twice is never looked up, so it sees no writes.
  for (PropInfo& property : properties_) {
    if (property.cls->decl->traits.empty()) continue;
    const Properties& table =
        property.decl->attrs.has(Attr::kStatic) ? static_properties_ : private_properties_;
    const auto group = table.Named(pool_->string(property.decl->name));
    if (Properties::Visible(group, *property.cls)->member != &property)
      property.contents.type = kCell;
  }
}

void Index::DeclareFunctions(absl::Span<const Unit> units) {
  size_t count = 0;
  for (const Unit& unit : units) {
    count += unit.functions.size();
    for (const Class& decl : unit.classes) count += decl.methods.size();
  }
  funcs_.clear();
  funcs_.reserve(count);
  const auto declare = [this](const Unit& unit, const ClassInfo* cls, const Func& func) {
    FuncInfo& info = funcs_.emplace_back();
    info.decl = &func;
    info.unit = &unit;
    info.cls = cls;
    info.scope = cls != nullptr ? GetMethodScope(*cls, func) : Scope{};
    if (library_ != nullptr) info.number = static_cast<FuncIndex>(funcs_.size() - 1);
  };
  const ClassInfo* cls = hierarchy_.classes().data();
  for (const Unit& unit : units) {
    for (const Func& func : unit.functions) declare(unit, nullptr, func);
    for (const Class& decl : unit.classes) {
      GetMembers(*cls).first_method = static_cast<uint32_t>(funcs_.size());
      for (const Func& method : decl.methods) declare(unit, cls, method);
      ++cls;
    }
  }
  functions_.Clear(GetFunctionNameCase(*semantics_));
  for (FuncInfo& func : funcs_) {
    const String& name = pool_->string(func.decl->name);
    // A declaration with a builtin's name never takes effect.
    if (func.cls == nullptr && (library_ == nullptr || !IsBuiltinFunction(*semantics_, name))) {
      functions_[name] = &func;
    }
  }
}

// A closure has the scope of the code that creates it. False if one has several.
bool Index::ScopeClosures() {
  const absl::Span<const ClassInfo> classes = hierarchy_.classes();
  if (std::ranges::none_of(classes, [](const auto& c) { return c.is_closure; })) {
    return true;
  }
  creators_.clear();
  for (const FuncInfo& func : funcs_) {
    if (func.cls == nullptr || !func.cls->is_closure) creators_.push_back(&func);
  }
  bool ambiguous = false;
  for (size_t i = 0; i < creators_.size(); ++i) {
    const FuncInfo& creator = *creators_[i];
    for (const Instr& instr : creator.decl->code) {
      if (instr.op() != Op::kCreateCl) continue;
      FuncInfo* body = FindClosureBody(*creator.unit, pool_->string(instr.class_name()));
      if (body == nullptr) continue;
      if (!body->is_created) {
        body->is_created = true;
        body->scope = creator.scope;
        creators_.push_back(body);
      }
      ambiguous = ambiguous || body->scope != creator.scope;
    }
  }
  if (!ambiguous) return true;
  for (FuncInfo& func : funcs_) {
    if (func.is_created) func.scope = kUnknownScope;
  }
  return false;
}

void Index::InitializeFuncInfo(FuncInfo& func) {
  const Func& decl = *func.decl;
  absl::InlinedVector<Constraint, 4> params;
  for (const Param& param : decl.params) {
    params.push_back(param.is_variadic ? Constraint{} : ResolveBounded(param.hint, func));
    if (param.is_inout) ++func.inout_params;
    if (param.is_variadic) continue;
    ++func.fixed_params;
    if (param.is_named) ++func.named_params;
    if (param.is_named || param.default_entry == kNoInstr) func.required_params = func.fixed_params;
  }
  func.params = arena_.Copy<Constraint>(params);
  func.result = arena_.New(ResolveBounded(decl.return_hint, func));
  const auto has = [&](absl::string_view attribute) {
    return FindUserAttribute(*pool_, decl.user_attributes, attribute) != nullptr;
  };
  func.coeffects = GetCoeffects(*pool_, decl);
  func.is_reified = has("__Reified");
  func.has_special_entry = func.is_reified || has("__Deprecated") || has("__SoftInternal") ||
                           decl.attrs.has_any({Attr::kAbstract, Attr::kInterceptable});
  if (func.is_library()) {
    func.exposes_properties = ExposesProperties(pool_->text(decl.name));
    func.native = Library::FindNative(decl);
    if (func.native != nullptr) {
      func.required_params =
          func.fixed_params - static_cast<uint32_t>(func.native->defaults.size());
    }
  } else if (func.cls != nullptr && func.cls->is_closure) {
    const absl::InlinedVector<Fact, 8> captures(func.cls->decl->properties.size());
    func.captures = arena_.Copy<Fact>(captures);
  }
}

void Index::DeclareGlobals(absl::Span<const Unit> units) {
  aliases_.Clear();
  globals_.Clear();
  bool has_computed = false;
  for (const Unit& unit : units) {
    for (const TypeAlias& alias : unit.aliases) {
      const String& name = pool_->string(alias.name);
      if (library_ == nullptr || !IsBuiltinType(*semantics_, name)) aliases_[name] = &alias;
    }
    for (const Constant& constant : unit.constants) {
      if (library_ != nullptr && IsBuiltinConstant(*semantics_, pool_->string(constant.name)))
        continue;
      globals_[pool_->string(constant.name)].value = Type::Of(constant.value).Without(kUninit);
      has_computed = has_computed || constant.value.is_uninit();
    }
  }
  if (!has_computed) return;
  for (FuncInfo& func : funcs_) {
    absl::string_view name = pool_->text(func.decl->name);
    if (func.cls == nullptr && absl::ConsumePrefix(&name, "86cinit_") &&
        globals_.Find(name) != nullptr) {
      globals_[pool_->string(pool_->Find(name))].initializer = &func;
    }
  }
}

void Index::DeclareProperties(ClassInfo& cls) {
  ClassMembers& members = GetMembers(cls);
  members.first_property = static_cast<uint32_t>(properties_.size());
  if (cls.is_closure) return;
  const bool tracks_all_writes = TracksAllWrites(cls);
  const bool lacks_members = !cls.decl->traits.empty() && !knows_all_members_;
  cls.init_may_raise = lacks_members || HasInitializer(cls) ||
                       (options_->check_prop_type_hints > 0 && MayRedeclare(cls)) ||
                       (cls.parent != nullptr && cls.parent->init_may_raise);
  cls.has_const_properties =
      lacks_members || (cls.parent != nullptr && cls.parent->has_const_properties);
  for (const Property& decl : cls.decl->properties)
    DeclareProperty(cls, cls, decl, tracks_all_writes);
  for (const ClassInfo* trait : members.traits) {
    cls.init_may_raise = cls.init_may_raise || HasInitializer(*trait);
    for (const Property& decl : trait->decl->properties) {
      // A static property that a parent has too keeps the parent's initial value.
      const bool is_own = cls.parent == nullptr || !decl.attrs.has(Attr::kStatic);
      DeclareProperty(cls, *trait, decl, tracks_all_writes && is_own);
    }
  }
  has_const_properties_ = has_const_properties_ || cls.has_const_properties;
}

void Index::DeclareProperty(ClassInfo& cls, const ClassInfo& source, const Property& decl,
                            bool tracks_all_writes) {
  cls.has_const_properties = cls.has_const_properties || decl.attrs.has(Attr::kIsConst) ||
                             cls.decl->attrs.has(Attr::kIsConst);
  const Constraint constraint = Resolve(decl, source, cls);
  Type initial = Type::Of(decl.initial).AnyStaticness();
  const bool is_valid =
      decl.attrs.has(Attr::kSysInitialVal) || constraint.AlwaysHolds(*context_, initial);
  cls.init_may_raise =
      cls.init_may_raise || (!is_valid && !initial.Is(kUninit)) || MayHaveInvalidHint(decl, source);
  if (!tracks_all_writes || !decl.attrs.has_any({Attr::kPrivate, Attr::kStatic})) return;
  ClassMembers& members = GetMembers(cls);
  if (members.plain_root != nullptr) initial = initial.Without(kUninit);
  if (decl.attrs.has(Attr::kLateInit)) {
    initial = initial.Or(kUninit);
  } else if (initial.Could(kUninit) && decl.attrs.has(Attr::kStatic)) {
    initial = initial.Or(kNull);
  }
  if (!is_valid && initial.Could(kClassLike)) initial = initial.Or(kStr);
  // An element write is not checked, so an array that starts out invalid could stay so.
  const bool starts_valid = constraint.AlwaysHolds(*context_, initial.Without(kUninit | kNull));
  constexpr int kFatalCheckLevel = 3;
  properties_.push_back(
      {.decl = &decl,
       .cls = &cls,
       .constraint = constraint,
       .contents = {.type = initial},
       .is_hint_enforced = options_->check_prop_type_hints >= kFatalCheckLevel &&
                           !constraint.is_soft && starts_valid,
       .may_become_null = decl.initial.is_uninit() || initial.Could(kUninit | kNull)});
  ++members.property_count;
}

void Index::DeclareConstants(const ClassInfo& cls) {
  GetMembers(cls).first_constant = static_cast<uint32_t>(constants_.size());
  if (cls.decl->constants.empty()) return;
  FuncInfo* initializer = nullptr;
  for (FuncInfo& method : GetMethods(cls)) {
    if (pool_->text(method.decl->name) == "86cinit") initializer = &method;
  }
  for (const ClassConstant& decl : cls.decl->constants) {
    const Type value = decl.value.has_value() ? Type::Of(*decl.value).Without(kUninit) : kBottom;
    constants_.push_back({value, initializer, &decl, &cls});
  }
}

// Enters the members of `source`, which is `cls` or one of its traits, as those of `cls`.
void Index::EnterMembers(const ClassInfo& cls, const ClassInfo& source, uint32_t& next_property) {
  const bool imported = &source != &cls;
  const bool is_foreign = source.is_library != cls.is_library;
  const Class& decl = *source.decl;
  for (size_t i = 0; i < decl.methods.size(); ++i) {
    // No class inherits an interface's method, but one with a body can be called on the interface.
    if (cls.is_interface && (cls.is_library || !HasBody(decl.methods[i]))) continue;
    const String& name = pool_->string(decl.methods[i].name);
    // An abstract method is overridden by any other, but hides those of its own trait's traits. If
    // there is no other, a static call runs its body.
    const bool is_abstract_import = imported && decl.methods[i].attrs.has(Attr::kAbstract);
    const bool has_no_effect =
        is_abstract_import && decl.traits.empty() && !HasBody(decl.methods[i]);
    if (has_no_effect || (imported && absl::StartsWith(name.view(), "86"))) continue;
    FuncInfo* func = is_foreign || is_abstract_import ? nullptr : &GetMethods(source)[i];
    // If the class links, then a trait's method is hidden by that of any nearer trait.
    methods_.Add(name, cls, func, imported, func != nullptr);
  }
  for (size_t i = 0; i < decl.constants.size(); ++i) {
    const ConstantInfo* constant =
        is_foreign ? nullptr : &constants_[GetMembers(source).first_constant + i];
    class_constants_.Add(pool_->string(decl.constants[i].name), cls, constant, imported);
  }
  const absl::Span<PropInfo> tracked = GetProperties(cls);
  for (const Property& property : decl.properties) {
    const bool is_tracked =
        next_property < tracked.size() && tracked[next_property].decl == &property;
    PropInfo* info = is_tracked ? &tracked[next_property++] : nullptr;
    if (property.attrs.has(Attr::kStatic)) {
      static_properties_.Add(pool_->string(property.name), cls, info, imported);
    } else if (is_tracked) {
      private_properties_.Add(pool_->string(property.name), cls, info, imported);
    }
  }
}

FuncInfo* Index::FindFunction(const String& name) {
  if (FuncInfo* const* found = functions_.Find(name)) return *found;
  return library_ != nullptr ? library_->FindFunction(name) : nullptr;
}

FuncInfo* Index::FindDirectCallee(const String& name) {
  FuncInfo* func = FindFunction(name);
  if (func == nullptr || func->decl->user_attributes.empty()) return func;
  const String* wrapped_name = FindWrappedFunctionName(*pool_, *semantics_, *func->decl);
  FuncInfo* wrapped = wrapped_name != nullptr ? FindFunction(*wrapped_name) : nullptr;
  return wrapped != nullptr ? wrapped : func;
}

const TypeAlias* Index::FindAlias(const String& name) const {
  if (const TypeAlias* const* found = aliases_.Find(name)) return *found;
  return library_ != nullptr ? library_->FindAlias(name) : nullptr;
}

const ConstantInfo* Index::FindConstant(const String& name) const {
  const ConstantInfo* found = library_ != nullptr ? library_->FindConstant(name) : nullptr;
  return found != nullptr ? found : globals_.Find(name);
}

bool Index::IsUndeclared(NameKind kind, const String& name) {
  constexpr absl::string_view kKinds[] = {"function", "class", "constant"};
  // A lookup may drop a leading backslash.
  if (absl::StartsWith(name.view(), "\\") ||
      HhvmDefines(*semantics_, kKinds[static_cast<size_t>(kind)], name.view()))
    return false;
  if (kind == NameKind::kClass      ? hierarchy_.HasClassNamed(name) || FindAlias(name) != nullptr
      : kind == NameKind::kFunction ? FindFunction(name) != nullptr
                                    : FindConstant(name) != nullptr) {
    return false;
  }
  if (!loads_code_.has_value()) loads_code_ = std::ranges::any_of(funcs_, LoadsCode);
  return !*loads_code_;
}

bool Index::MayHaveConstProperties(Type object) const {
  constexpr size_t kMaxSearched = 64;
  if (!has_const_properties_ || !object.has_class()) return has_const_properties_;
  const ClassInfo& cls = object.cls();
  if (object.has(Detail::kExact)) return cls.has_const_properties;
  return cls.is_library || cls.family.size() > kMaxSearched ||
         std::ranges::any_of(cls.family,
                             [](const ClassInfo* member) { return member->has_const_properties; });
}

FuncInfo* Index::FindClosureBody(const Unit& unit, const String& name) {
  const ClassInfo* closure = FindClass(name);
  while (closure != nullptr && closure->unit != &unit) closure = closure->previous_with_name;
  if (closure == nullptr || !closure->is_closure || closure->decl->methods.size() != 1)
    return nullptr;
  return &funcs_[GetMembers(*closure).first_method];
}

}  // namespace hhfuzz::opt
