// The rules for user attributes, and for a function's parameters, flags and locals.

#include <algorithm>
#include <utility>

#include "bytecode/ir/program_limits.h"
#include "bytecode/verifier/context.h"

namespace hhfuzz::verifier {
namespace {

// The number of generics, then for each reified one its position, and whether it is soft and
// whether it warns.
bool IsReifiedList(absl::Span<const Value> list) {
  constexpr int64_t kMostGenerics = 65535;
  if (list.size() % 3 != 1 ||
      !std::ranges::all_of(list, [](const Value& value) { return value.is_int(); })) {
    return false;
  }
  int64_t previous = -1;
  for (size_t at = 1; at < list.size(); at += 3) {
    if (list[at].as_int() <= previous) return false;
    previous = list[at].as_int();
  }
  return previous < list[0].as_int() && list[0].as_int() <= kMostGenerics;
}

class SignatureChecker {
 public:
  explicit SignatureChecker(Context& context)
      : context_(context), pool_(context.pool), func_(*context.func) {}

  bool Run() {
    return CheckAttributes(context_, func_.user_attributes, func_.type_parameters) &&
           CheckParams() && CheckFlags() && CheckCoeffectRules() && CheckLocals() &&
           CheckNamedParams() && CheckImplicitLocals();
  }

 private:
  bool CheckParams() {
    context_.inout_count = 0;
    for (const Param& param : func_.params) {
      if (param.is_variadic && (&param != &func_.params.back() || param.is_inout ||
                                param.is_readonly || param.default_entry != kNoInstr)) {
        return context_.Fail("parameters",
                             "a variadic parameter comes last, and has no default value, ",
                             "inout or readonly");
      }
      if (param.is_inout && param.default_entry != kNoInstr) {
        return context_.Fail("parameters", "an inout parameter cannot have a default value");
      }
      if (!CheckAttributes(context_, param.user_attributes)) return false;
      if (param.is_inout) ++context_.inout_count;
    }
    return true;
  }

  bool CheckFlags() {
    using enum FuncFlag;
    const FuncFlags flags = func_.flags;
    if (flags.has(kClosureBody) && (context_.cls == nullptr || !IsClosure(pool_, *context_.cls))) {
      return context_.Fail("closure", "only the __invoke of a closure isClosureBody");
    }
    if (context_.inout_count != 0 && flags.has_any({kAsync, kGenerator, kMemoizeWrapper})) {
      return context_.Fail("parameters",
                           "an async, generator or memoized function cannot have inout");
    }
    if (flags.has(kMemoizeWrapperLsb) && (!flags.has(kMemoizeWrapper) || context_.cls == nullptr ||
                                          !func_.attrs.has(Attr::kStatic))) {
      return context_.Fail("memoize", "only a static method that is a memoize wrapper can be LSB");
    }
    return true;
  }

  bool CheckCoeffectRules() {
    using enum CoeffectRule::Kind;
    for (const CoeffectRule& rule : func_.coeffect_rules) {
      const bool names_parameter = rule.kind == kFunParam || rule.kind == kCcParam;
      const bool has_path =
          rule.kind == kCcParam || rule.kind == kCcThis || rule.kind == kCcReified;
      if ((names_parameter && rule.index >= func_.params.size()) || has_path == rule.path.empty() ||
          (rule.kind == kCcParam && rule.path.size() != 1) ||
          (rule.kind == kClosureParentScope && !func_.flags.has(FuncFlag::kClosureBody))) {
        return context_.Fail("coeffects", "a coeffect rule does not fit the function");
      }
    }
    return true;
  }

  bool CheckLocals() {
    if (func_.local_count > kMaxLocals || func_.iterator_count > kMaxIterators) {
      return context_.Fail("limit", "a function has at most ", kMaxLocals, " locals and ",
                           kMaxIterators, " iterators");
    }
    if (func_.local_names.size() < func_.params.size() ||
        func_.local_names.size() > func_.local_count) {
      return context_.Fail("local-names", "every parameter needs a name, and every name a local");
    }
    context_.local_names.Clear();
    for (const StringId name : func_.local_names) {
      if (name == StringId::kNone ||
          std::exchange(context_.local_names[pool_.string(name)], true)) {
        return context_.Fail("local-names", "the local's name $", pool_.text(name),
                             " is missing or repeated");
      }
    }
    return true;
  }

  // A call stores the generics, the coeffects and the captures after the parameters.
  bool CheckImplicitLocals() {
    size_t next = func_.params.size();
    const auto take = [&](absl::string_view name) {
      if (next == func_.local_names.size() || pool_.text(func_.local_names[next]) != name) {
        return false;
      }
      ++next;
      return true;
    };
    const bool is_reified = FindUserAttribute(pool_, func_.user_attributes, "__Reified") != nullptr;
    if (!take("0ReifiedGenerics") && is_reified) {
      return context_.Fail("implicit-locals", "$0ReifiedGenerics must follow the parameters");
    }
    const std::vector<CoeffectRule>& rules = func_.coeffect_rules;
    const bool stores_coeffects =
        rules.size() > 1 || (!rules.empty() && rules[0].kind != CoeffectRule::Kind::kGeneratorThis);
    if (!take("0Coeffects") && stores_coeffects) {
      return context_.Fail("implicit-locals",
                           "$0Coeffects must follow the parameters and generics");
    }
    if (func_.flags.has(FuncFlag::kClosureBody) &&
        next + context_.cls->properties.size() > func_.local_count) {
      return context_.Fail("implicit-locals", "each of the closure's captures needs a local");
    }
    return true;
  }

  // Needs CheckParams() and CheckLocals() to have passed.
  bool CheckNamedParams() {
    for (size_t index = 0; index < func_.params.size(); ++index) {
      const Param& param = func_.params[index];
      if (!param.is_named) continue;
      if (param.is_variadic || context_.inout_count != 0) {
        return context_.Fail("parameters", "a named parameter cannot be variadic, or be in a ",
                             "function with an inout parameter");
      }
      if (index > 0 &&
          (!func_.params[index - 1].is_named ||
           pool_.text(func_.local_names[index - 1]) > pool_.text(func_.local_names[index]))) {
        return context_.Fail("parameters", "named parameters come first, sorted by name");
      }
    }
    return true;
  }

  Context& context_;
  const Pool& pool_;
  const Func& func_;
};

}  // namespace

bool CheckAttributes(Context& context, const std::vector<UserAttribute>& list,
                     absl::Span<const StringId> type_parameters) {
  for (const UserAttribute& attribute : list) {
    const absl::string_view name = context.pool.text(attribute.name);
    if (!attribute.arguments.is_vec() || attribute.arguments.is_counted()) {
      return context.Fail("attribute", "the arguments of ", name, " are not a static vec");
    }
    if (name != "__Reified") continue;
    const absl::Span<const Value> arguments = attribute.arguments.as_array().elements();
    if (!IsReifiedList(arguments)) {
      return context.Fail("attribute", "the arguments of __Reified do not describe generics");
    }
    // Older dialects do not name type parameters.
    if (!type_parameters.empty() &&
        std::cmp_not_equal(arguments[0].as_int(), type_parameters.size())) {
      return context.Fail("attribute", "__Reified counts ", arguments[0].as_int(),
                          " type parameters, and ", type_parameters.size(), " are declared");
    }
  }
  return true;
}

bool CheckSignature(Context& context) { return SignatureChecker(context).Run(); }

}  // namespace hhfuzz::verifier
