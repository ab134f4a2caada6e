#include "evaluator/link/func_linker.h"

#include <algorithm>

#include "evaluator/natives/bindings.h"

namespace hhfuzz::eval {
namespace {

struct BuiltinHint {
  absl::string_view name;
  HintMeaning meaning;
};

constexpr BuiltinHint kBuiltinHints[] = {
    {"HH\\int", {MakeKindSet(Kind::kInt)}},
    {"HH\\string", {MakeKindSet(Kind::kString)}},
    {"HH\\bool", {MakeKindSet(Kind::kBool)}},
    {"HH\\float", {MakeKindSet(Kind::kDouble)}},
    {"HH\\mixed", {kAllKinds}},
    {"HH\\void", {MakeKindSet(Kind::kNull)}},
    {"HH\\vec", {MakeKindSet(Kind::kVec)}},
    {"HH\\dict", {MakeKindSet(Kind::kDict)}},
    {"HH\\keyset", {MakeKindSet(Kind::kKeyset)}},
    {"HH\\num", {MakeKindSet(Kind::kInt, Kind::kDouble)}},
    {"HH\\arraykey", {kKeyKinds}},
    {"HH\\nonnull", {kAllKinds & ~MakeKindSet(Kind::kNull)}},
    {"HH\\null", {MakeKindSet(Kind::kNull)}},
    {"HH\\this", {0, HintMeaning::Test::kThis}},
    {"HH\\varray", {MakeKindSet(Kind::kVec)}},
    {"HH\\darray", {MakeKindSet(Kind::kDict)}},
    {"HH\\varray_or_darray", {MakeKindSet(Kind::kVec, Kind::kDict)}},
    {"HH\\vec_or_dict", {MakeKindSet(Kind::kVec, Kind::kDict)}},
    {"HH\\AnyArray", {kArrayKinds}},
    {"HH\\classname", {MakeKindSet(Kind::kString) | kClassKinds}},
    {"HH\\class", {MakeKindSet(Kind::kString) | kClassKinds}},
    {"HH\\class_or_classname", {MakeKindSet(Kind::kString) | kClassKinds}},
    {"HH\\object", {MakeKindSet(Kind::kObject)}},
    {"HH\\resource", {0}},
    {"HH\\nothing", {0, HintMeaning::Test::kNothing}},
    {"HH\\noreturn", {0, HintMeaning::Test::kNoReturn}},
    {"callable", {0, HintMeaning::Test::kCallable}},
};

const HintMeaning* FindBuiltinHint(const String& name) {
  struct Index {
    Pool names;
    NameMap<HintMeaning> meanings;
  };
  static const Index* const index = [] {
    auto* built = new Index;
    for (const BuiltinHint& hint : kBuiltinHints) {
      built->meanings[built->names.string(built->names.Intern(hint.name))] = hint.meaning;
    }
    return built;
  }();
  return index->meanings.Find(name);
}

const std::vector<TypeHint>* FindBounds(const std::vector<UpperBound>& list, StringId name) {
  for (const UpperBound& entry : list) {
    if (entry.type_parameter == name) return &entry.bounds;
  }
  return nullptr;
}

const std::vector<TypeHint>* FindUpperBounds(const TypeHint& hint, const Func* func,
                                             const Class* cls) {
  if (!hint.flags.has(HintFlag::kTypeVar)) return nullptr;
  if (func != nullptr) {
    if (const auto* bounds = FindBounds(func->upper_bounds, hint.name)) return bounds;
    const auto& shadowed = func->shadowed_type_parameters;
    if (std::ranges::contains(shadowed, hint.name)) return nullptr;
  }
  return cls != nullptr ? FindBounds(cls->upper_bounds, hint.name) : nullptr;
}

bool DeclaresReified(const Pool& pool, const Func* func, const Class* cls) {
  return (func != nullptr && FindUserAttribute(pool, func->user_attributes, "__Reified")) ||
         (cls != nullptr && FindUserAttribute(pool, cls->user_attributes, "__Reified"));
}

void LinkParams(const Pool& pool, const Class* cls, LinkedFunc& func) {
  const Func& decl = *func.decl;
  func.fixed_params = static_cast<uint32_t>(decl.params.size()) - (decl.is_variadic() ? 1 : 0);
  for (uint32_t i = 0; i < func.fixed_params; ++i) {
    const Param& param = decl.params[i];
    if (param.is_named) ++func.named_params;
    if (param.is_named || param.default_entry == kNoInstr) func.required_params = i + 1;
    if (param.is_inout) ++func.inout_params;
    TypeCheck check = LinkTypeCheck(pool, param.hint, &decl, cls);
    if (check.always_passing != kAllKinds) {
      func.param_checks.resize(func.fixed_params);
      func.param_checks[i] = std::move(check);
    }
  }
}

}  // namespace

bool IsBuiltinHint(const String& name) { return FindBuiltinHint(name) != nullptr; }

LinkedHint LinkHint(const Pool& pool, const TypeHint& hint) {
  LinkedHint linked{.flags = hint.flags, .name = &pool.string(hint.name)};
  if (linked.name->size() == 0 ||
      hint.flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant})) {
    return linked;
  }
  const HintMeaning* builtin = FindBuiltinHint(*linked.name);
  linked.meaning = builtin != nullptr ? *builtin : HintMeaning{0, HintMeaning::Test::kUnresolved};
  if (hint.flags.has(HintFlag::kNullable)) linked.meaning.kinds |= MakeKindSet(Kind::kNull);
  return linked;
}

TypeCheck LinkTypeCheck(const Pool& pool, const TypeHint& hint, const Func* func,
                        const Class* cls) {
  TypeCheck check{.hint = LinkHint(pool, hint)};
  check.always_passing = check.hint.meaning.kinds;
  const std::vector<TypeHint>* bounds = FindUpperBounds(hint, func, cls);
  if (bounds == nullptr) return check;
  const HintFlags inherited = HintFlags(hint.flags).set(HintFlag::kTypeVar, false);
  for (TypeHint bound : *bounds) {
    bound.flags = HintFlags::FromBits(bound.flags.bits() | inherited.bits());
    check.bounds.push_back(LinkHint(pool, bound));
    check.always_passing &= check.bounds.back().meaning.kinds;
  }
  // A single upper bound replaces the hint, unless the hint must still be seen as a reified
  // generic.
  if (check.bounds.size() == 1 && !DeclaresReified(pool, func, cls)) {
    check.hint = check.bounds.front();
    check.bounds.clear();
  }
  return check;
}

bool ReadGenerics(const Pool& pool, const std::vector<UserAttribute>& attributes,
                  std::vector<GenericInfo>& generics) {
  const UserAttribute* attribute = FindUserAttribute(pool, attributes, "__Reified");
  if (attribute == nullptr) return false;
  if (!attribute->arguments.is_vec()) return true;
  // The count, then a position, a softness and a warning flag for each reified parameter.
  const absl::Span<const Value> numbers = attribute->arguments.as_array().elements();
  const auto number = [&](size_t i) {
    return i < numbers.size() && numbers[i].is_int() ? numbers[i].as_int() : 0;
  };
  constexpr int64_t kMaxGenerics = 4096;
  generics.resize(std::clamp<int64_t>(number(0), 0, kMaxGenerics));
  for (size_t i = 1; i + 2 < numbers.size(); i += 3) {
    const auto position = static_cast<uint64_t>(number(i));
    if (position >= generics.size()) continue;
    generics[position] = {true, number(i + 1) != 0, number(i + 2) != 0};
  }
  return true;
}

void LinkFunc(const Pool& pool, const Func& decl, const LinkedClass* cls, LinkedUnit& unit,
              FuncIndex index, LinkedFunc& func) {
  func.name = &pool.string(decl.name);
  func.cls = func.base = cls;
  func.decl = &decl;
  func.unit = &unit;
  func.index = unit.is_library ? kLibraryFunc : index;
  func.frame_cells = decl.local_count + 2 * decl.iterator_count;
  const Class* class_decl = cls != nullptr ? cls->decl : nullptr;
  LinkParams(pool, class_decl, func);
  func.return_check = LinkTypeCheck(pool, decl.return_hint, &decl, class_decl);
  func.is_reified = ReadGenerics(pool, decl.user_attributes, func.generics);
  func.is_resumable = decl.flags.has_any({FuncFlag::kAsync, FuncFlag::kGenerator});
  const auto& rules = decl.coeffect_rules;
  func.has_coeffects_local =
      !rules.empty() && (rules.size() > 1 || rules[0].kind != CoeffectRule::Kind::kGeneratorThis);
  if (unit.is_library) func.native = Library::FindNative(decl);
  if (func.native != nullptr) {
    func.required_params = func.fixed_params - static_cast<uint32_t>(func.native->defaults.size());
    if (func.native->decl->run == nullptr) func.runtime_native = FindRuntimeNative(func.FullName());
  }
  func.has_simple_entry =
      !decl.is_variadic() && !func.is_reified && rules.empty() && !func.is(FuncFlag::kClosureBody);
  func.is_plain_callee = func.has_simple_entry && func.native == nullptr && !decl.code.empty() &&
                         func.inout_params == 0 && func.named_params == 0 &&
                         !decl.attrs.has_any({Attr::kReadonlyReturn, Attr::kInternal});
}

}  // namespace hhfuzz::eval
