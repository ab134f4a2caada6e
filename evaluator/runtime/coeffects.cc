#include "evaluator/runtime/coeffects.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "evaluator/link/class_linker.h"
#include "evaluator/runtime/backtrace.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/resumables.h"
#include "evaluator/types/generics.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

// There are two independent families, rx and zoned. Three capabilities take two bits: the high one
// for the plain form, the low one for the local form, and both for the shallow form.
constexpr Coeffects kRxLocal = 1 << 0;
constexpr Coeffects kRx = 1 << 1;
constexpr Coeffects kRxDefaults = kRxLocal | kRx | 1 << 2;
constexpr Coeffects kWriteThisProps = 1 << 3;
constexpr Coeffects kWriteProps = kWriteThisProps | 1 << 4;
constexpr Coeffects kReadGlobals = 1 << 5;
constexpr Coeffects kGlobals = kReadGlobals | 1 << 6;
constexpr Coeffects kLeakSafeLocal = kWriteProps | kReadGlobals | 1 << 7;
constexpr Coeffects kLeakSafe = kWriteProps | kReadGlobals | 1 << 8;
constexpr Coeffects kZonedLocal = kLeakSafeLocal | 1 << 9;
constexpr Coeffects kZoned = kLeakSafe | 1 << 10;
constexpr Coeffects kZonedWith = kZoned | 1 << 11;
constexpr Coeffects kZonedDefaults = kZonedLocal | kZoned | kGlobals | 1 << 12;
constexpr Coeffects kDefaults = kRxDefaults | kZonedDefaults;
constexpr Coeffects kLocalBits = 1 << 0 | 1 << 7 | 1 << 9;

enum class Family : uint8_t { kRx, kZoned };

struct Capability {
  absl::string_view name;
  Family family;
  Coeffects bits;
};

// A capability comes before those that it includes.
constexpr Capability kCapabilities[] = {
    {"rx_shallow", Family::kRx, kRx | kRxLocal},
    {"rx", Family::kRx, kRx},
    {"rx_local", Family::kRx, kRxLocal},
    {"zoned_with", Family::kZoned, kZonedWith},
    {"zoned_shallow", Family::kZoned, kZoned | kZonedLocal},
    {"zoned", Family::kZoned, kZoned},
    {"zoned_local", Family::kZoned, kZonedLocal},
    {"leak_safe_shallow", Family::kZoned, kLeakSafe | kLeakSafeLocal},
    {"leak_safe", Family::kZoned, kLeakSafe},
    {"leak_safe_local", Family::kZoned, kLeakSafeLocal},
    {"globals", Family::kZoned, kGlobals},
    {"write_props", Family::kZoned, kWriteProps},
    {"read_globals", Family::kZoned, kReadGlobals},
    {"write_this_props", Family::kZoned, kWriteThisProps},
};

std::string Describe(Coeffects coeffects) {
  std::vector<absl::string_view> names;
  const bool has_all_rx = (coeffects & kRxDefaults) == kRxDefaults;
  const bool has_all_zoned = (coeffects & kZonedDefaults) == kZonedDefaults;
  Coeffects covered = (has_all_rx ? kRxDefaults : 0) | (has_all_zoned ? kZonedDefaults : 0);
  if (covered == kDefaults) names.emplace_back("defaults");
  for (const Capability& capability : kCapabilities) {
    if ((coeffects & capability.bits) != capability.bits || (capability.bits & ~covered) == 0) {
      continue;
    }
    covered |= capability.bits;
    // A name in one family stands for everything in the other too.
    if (capability.family == Family::kRx ? has_all_zoned : has_all_rx) {
      names.push_back(capability.name);
    }
  }
  std::ranges::sort(names);
  return absl::StrJoin(names, ", ");
}

// The enforcement levels: 0 is off, 1 warns and more throws.
struct Levels {
  explicit Levels(const RuntimeOptions& options) {
    for (const auto& [name, level] : options.coeffect_enforcement_levels) {
      if (name == "rx") rx = level;
      if (name == "zoned" || name == "policied") zoned = level;
      pure = std::max(pure, level);
    }
  }

  // The capabilities whose absence is only a warning.
  Coeffects GetWarnOnlyCapabilities() const {
    if (pure == 1) return kDefaults | kZonedWith;
    if (rx == 1) return kRxDefaults;
    return zoned == 1 ? kZonedDefaults | kZonedWith : 0;
  }

  int32_t pure = 0;
  int32_t rx = 0;
  int32_t zoned = 0;
};

class CoeffectChecker {
 public:
  explicit CoeffectChecker(Machine& m) : m_(m), levels_(m.options()) {}

  Result<Coeffects> Check(const LinkedFunc& func, const Value* bottom, const CallSite& site) {
    const Coeffects provided = GetProvided(site);
    Coeffects required = Declared(func);
    for (const CoeffectRule& rule : func.decl->coeffect_rules) {
      HH_TRY(more, Apply(rule, func, bottom, site, provided));
      required |= *more;
    }
    const Coeffects missing = required & ~provided;
    if (missing == 0) return required;
    const std::string message =
        absl::StrFormat("Call to %s() requires [%s] coeffects but %s() provided [%s]",
                        DisplayName(func), Describe(required), CallerName(), Describe(provided));
    if ((missing & ~levels_.GetWarnOnlyCapabilities()) != 0)
      return m_.Throw("CoeffectViolationException", message);
    HH_DO(m_.Raise(Severity::kWarning, message));
    return required;
  }

 private:
  // Null for a name that is unknown, or whose family is not enforced.
  const Capability* Find(absl::string_view name) const {
    for (const Capability& capability : kCapabilities) {
      if (capability.name != name) continue;
      const int32_t level = capability.family == Family::kRx ? levels_.rx : levels_.zoned;
      return level != 0 ? &capability : nullptr;
    }
    return nullptr;
  }

  Coeffects GetCapabilityBits(absl::string_view name) const {
    if (name == "pure" || name.substr(0, 10) == "86backdoor") return 0;
    const Capability* capability = Find(name);
    if (capability == nullptr) return kDefaults;
    return capability->bits | (capability->family == Family::kRx ? kZonedDefaults : kRxDefaults);
  }

  static Coeffects Combine(Coeffects a, Coeffects b) {
    // The plain form of a capability takes precedence over its local form; only the shallow form
    // has both.
    const auto shallow = [](Coeffects c) { return c & kLocalBits & (c >> 1); };
    const Coeffects both = a | b;
    return both & ~(shallow(both) & ~shallow(a) & ~shallow(b));
  }

  Coeffects Required(const std::vector<StringId>& names, Coeffects extra = 0) const {
    if (names.empty()) return kDefaults;
    Coeffects bits = extra;
    for (const StringId name : names) bits = Combine(bits, GetCapabilityBits(m_.pool().text(name)));
    // Calling a local function requires the same capabilities as calling a shallow one.
    return bits | (bits & kLocalBits) << 1;
  }

  Coeffects Declared(const LinkedFunc& func) const {
    // The library omits the `.coeffects_static pure` that hackc writes before a rule.
    if (func.unit->is_library && func.decl->static_coeffects.empty() &&
        !func.decl->coeffect_rules.empty())
      return 0;
    const bool is_constructor = func.cls != nullptr && func.name->view() == "__construct";
    return Required(func.decl->static_coeffects,
                    is_constructor ? GetCapabilityBits("write_this_props") : 0);
  }

  Coeffects GetProvided(const CallSite& site) const {
    if (site.caller == Caller::kPureRuntime) return 0;
    if (site.caller == Caller::kRuntime || !m_.has_frame()) return kDefaults;
    // A native function that calls back provides its own caller's coeffects, unless it has rules.
    const Frame* frame = m_.frame;
    while (frame->func->native != nullptr && frame->func->decl->coeffect_rules.empty()) {
      if ((--frame)->func == nullptr) return kDefaults;
    }
    Coeffects provided = frame->coeffects;
    for (const StringId id : frame->func->decl->static_coeffects) {
      const absl::string_view name = m_.pool().text(id);
      const bool is_local = absl::EndsWith(name, "_local") && Find(name) != nullptr;
      if (is_local || name == "86backdoor") provided |= kDefaults;
    }
    return provided | (site.is_construction ? GetCapabilityBits("write_this_props") : 0);
  }

  std::string CallerName() const {
    for (const Activation& activation : ListActivations(m_.frame)) {
      const auto& rules = activation.func->decl->coeffect_rules;
      if (rules.size() == 1 && rules[0].kind == CoeffectRule::Kind::kCaller) continue;
      if (activation.func->native == nullptr || !rules.empty())
        return DisplayName(*activation.func);
    }
    return "[vm-entry]";
  }

  Result<Coeffects> Apply(const CoeffectRule& rule, const LinkedFunc& func, const Value* bottom,
                          const CallSite& site, Coeffects provided) {
    const Value& context = bottom[0];
    const Value none;
    const Value& argument =
        rule.index < func.fixed_params ? bottom[Frame::kHeaderCells + rule.index] : none;
    switch (rule.kind) {
      case CoeffectRule::Kind::kFunParam:
        return OfFunction(argument, rule.index);
      case CoeffectRule::Kind::kCcParam:
        if (argument.is_null_or_uninit()) return Coeffects{0};
        if (argument.is_object())
          return OfConstant(&GetLinkedClass(argument.as_object()), rule.path);
        return m_.Fatal(absl::StrFormat(
            "Coeffect rule requires parameter at position %d to be an object or null",
            rule.index + 1));
      case CoeffectRule::Kind::kCcThis:
        if (const LinkedClass* cls = LateBoundIn(context)) return OfConstant(cls, rule.path);
        break;
      case CoeffectRule::Kind::kCcReified:
        return OfGeneric(rule, func, context, site.generics);
      case CoeffectRule::Kind::kClosureParentScope:
        if (func.is(FuncFlag::kClosureBody)) return ClosureView(context.as_object()).coeffects();
        break;
      case CoeffectRule::Kind::kGeneratorThis:
        if (IsGenerator(context)) return GeneratorCoeffects(context.as_object());
        break;
      case CoeffectRule::Kind::kCaller:
        return provided;
    }
    return Coeffects{0};
  }

  Result<Coeffects> OfGeneric(const CoeffectRule& rule, const LinkedFunc& func,
                              const Value& context, const Value& given) {
    const bool of_object = rule.is_class && context.is_object() && func.cls != nullptr;
    HH_TRY(generics, of_object ? GetGenerics(m_, *func.owner(), context.as_object()) : given);
    const TypeStructure type(generics.is_vec() ? generics.as_array().Find(int64_t{rule.index})
                                               : nullptr);
    const LinkedClass* cls = m_.definitions.FindClass(type.Text("classname"));
    if (cls != nullptr) return OfConstant(cls, rule.path);
    return m_.Fatal("Reified generic used for coeffect rule does not refer to a class");
  }

  Result<Coeffects> OfConstant(const LinkedClass* cls, const std::vector<StringId>& path) {
    if (path.empty()) return Coeffects{0};
    for (size_t i = 0; i + 1 < path.size(); ++i) {
      HH_TRY(type, TypeConstantValue(m_, *cls, m_.pool().text(path[i])));
      HH_TRY(field, GetElement(m_, type, Value::Of(m_.Intern("classname")), MOpMode::kWarn));
      const absl::string_view name = TypeStructure(type).Text("classname");
      cls = m_.definitions.FindClass(name);
      if (cls == nullptr) return UndefinedClass(m_, name);
    }
    const absl::string_view name = m_.pool().text(path.back());
    const LinkedConstant* constant = cls->constants.Find(name);
    if (constant != nullptr && constant->decl->kind != ClassConstant::Kind::kContext) {
      return m_.Fatal(absl::StrFormat("%s is a %s, looking for a context constant", name,
                                      ConstantKindName(constant->decl->kind)));
    }
    if (constant != nullptr && !constant->lacks_value()) return Required(constant->decl->coeffects);
    const std::string message = absl::StrCat(
        "Context constant ", name, constant != nullptr ? " is abstract" : " does not exist");
    HH_DO(m_.Raise(levels_.pure >= 2 ? Severity::kError : Severity::kWarning, message));
    return Coeffects{0};
  }

  Result<Coeffects> ReportRuleError(absl::string_view message) {
    if (levels_.pure >= 2) return m_.Throw("InvalidArgumentException", message);
    HH_DO(m_.Raise(Severity::kWarning, message));
    return Coeffects{0};
  }

  // The method behind a meth_caller(), or null for any other object.
  Result<const LinkedFunc*> TargetOfMethCaller(const Object& object) const {
    if (&object.cls() != &m_.SystemClass("__SystemLib\\MethCallerHelper")) return nullptr;
    const absl::Span<const Value> slots = object.slots();
    if (!IsStringish(slots[0]) || !IsStringish(slots[1])) return nullptr;
    const LinkedClass* cls = m_.definitions.FindClass(StringOf(slots[0]));
    if (cls == nullptr) return UndefinedClass(m_, StringOf(slots[0]).view());
    if (const LinkedFunc* method = cls->FindMethod(StringOf(slots[1]))) return method;
    return UndefinedMethod(m_, *cls, StringOf(slots[1]).view());
  }

  Result<Coeffects> OfFunction(const Value& value, uint32_t position) {
    if (value.is_null_or_uninit()) return Coeffects{0};
    const Value& pointer = PlainPointer(value);
    const LinkedFunc* func = nullptr;
    if (pointer.kind() == Kind::kFunc) func = &Linked(pointer.as_func());
    if (pointer.kind() == Kind::kClsMeth) func = &Linked(*pointer.as_cls_meth().method);
    if (value.is_object() && value.as_object().cls().is_closure) {
      const LinkedFunc& body = *GetLinkedClass(value.as_object()).methods.front();
      return body.decl->coeffect_rules.empty() ? Declared(body)
                                               : ClosureView(value.as_object()).coeffects();
    }
    if (value.is_object()) {
      HH_TRY(target, TargetOfMethCaller(value.as_object()));
      func = *target;
    }
    if (func == nullptr) {
      return ReportRuleError(
          absl::StrFormat("Coeffect rule requires parameter at position %d to be a closure object, "
                          "function/method pointer or null but %s given",
                          position + 1, DescribeType(value)));
    }
    if (func->decl->coeffect_rules.empty()) return Declared(*func);
    return ReportRuleError(
        absl::StrFormat("Function/method pointer to %s() contains polymorphic "
                        "coeffects but is used as a coeffect rule",
                        DisplayName(*func)));
  }

  Machine& m_;
  Levels levels_;
};

}  // namespace

bool EnforcesCoeffects(const RuntimeOptions& options) { return Levels(options).pure > 0; }

Result<Coeffects> CheckCoeffects(Machine& m, const LinkedFunc& func, const Value* bottom,
                                 const CallSite& site) {
  return CoeffectChecker(m).Check(func, bottom, site);
}

}  // namespace hhfuzz::eval
