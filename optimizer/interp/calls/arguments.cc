#include "optimizer/interp/calls/arguments.h"

#include <algorithm>

namespace hhfuzz::opt {
namespace {

absl::Span<const Value> GetArgumentNames(const Pool& pool, const CallArgs& call) {
  if (call.argument_names == kNoArray) return {};
  return pool.array(call.argument_names).elements();
}

}  // namespace

uint32_t CountPositionalArguments(const Pool& pool, const CallArgs& call) {
  return call.argument_count - static_cast<uint32_t>(GetArgumentNames(pool, call).size());
}

std::optional<uint32_t> FindParameter(const Pool& pool, const CallArgs& call,
                                      const FuncInfo& callee, uint32_t argument) {
  const absl::Span<const Value> names = GetArgumentNames(pool, call);
  if (argument >= names.size()) {
    return callee.named_params + argument - static_cast<uint32_t>(names.size());
  }
  const absl::string_view name = names[argument].as_string().view();
  const absl::Span<const StringId> declared(callee.decl->local_names.data(), callee.named_params);
  const auto get_text = [&pool](StringId id) { return pool.text(id); };
  const auto* found = std::ranges::lower_bound(declared, name, {}, get_text);
  if (found == declared.end() || get_text(*found) != name) return std::nullopt;
  return static_cast<uint32_t>(found - declared.begin());
}

std::optional<Arguments> BindArguments(const Pool& pool, const CallArgs& call,
                                       const FuncInfo& callee, const Arguments& passed) {
  Arguments bound(callee.named_params + CountPositionalArguments(pool, call), kUninit);
  for (uint32_t argument = 0; argument < passed.size(); ++argument) {
    if (const std::optional<uint32_t> parameter = FindParameter(pool, call, callee, argument)) {
      bound[*parameter] = passed[argument];
    } else if (!callee.has(Attr::kVariadicNamedParam)) {
      return std::nullopt;
    }
  }
  for (uint32_t i = 0; i < callee.named_params; ++i) {
    if (bound[i].Is(kUninit) && callee.decl->params[i].default_entry == kNoInstr) {
      return std::nullopt;
    }
  }
  return bound;
}

}  // namespace hhfuzz::opt
