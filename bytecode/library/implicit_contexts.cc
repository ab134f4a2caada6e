// The rows of the functions on implicit contexts, which the evaluator implements.

#include "bytecode/library/library.h"

namespace hhfuzz {

absl::Span<const NativeDecl> ImplicitContextRows() {
  static constexpr NativeDecl kRows[] = {
      {"..2024 HH\\ImplicitContext\\_Private\\get_implicit_context(string $key)[zoned]: mixed",
       Effects::kAny},
      {"..2024 HH\\ImplicitContext\\_Private\\set_implicit_context(string $key, mixed "
       "$value)[zoned]: mixed",
       Effects::kAny},
      {"..2024 HH\\ImplicitContext\\_Private\\get_implicit_context_memo_key()[zoned]: string",
       Effects::kAny},
      {"2026.. HH\\ImplicitContext\\_Private\\get_implicit_context(HH\\class $key)[leak_safe]: "
       "mixed",
       Effects::kAny},
      {"2026.. HH\\ImplicitContext\\_Private\\get_implicit_context_memo_key()[zoned]: int",
       Effects::kAny},
      {"2026.. HH\\ImplicitContext\\_Private\\get_implicit_context_debug_info()[]: vec",
       Effects::kAny},
      {"2026.. "
       "HH\\ImplicitContext\\_Private\\set_memo_agnostic(HH\\ImplicitContext\\_"
       "Private\\ImplicitContextData $ic, HH\\class $key, mixed $context)[leak_safe]: mixed",
       Effects::kAny},
      {"2026.. "
       "HH\\ImplicitContext\\_Private\\set_memo_sensitive(HH\\ImplicitContext\\_"
       "Private\\ImplicitContextData $ic, HH\\class $key, HH\\IPureMemoizeParam $context, string "
       "$context_key)[leak_safe]: mixed",
       Effects::kAny},
      {"2026.. "
       "HH\\ImplicitContext\\_Private\\unset_memo_agnostic(HH\\ImplicitContext\\_"
       "Private\\ImplicitContextData $ic, HH\\class $key)[leak_safe]: mixed",
       Effects::kAny},
      {"2026.. "
       "HH\\ImplicitContext\\_Private\\unset_memo_sensitive(HH\\ImplicitContext\\_"
       "Private\\ImplicitContextData $ic, HH\\class $key)[leak_safe]: mixed",
       Effects::kAny},
      {"2026.. hack private static "
       "HH\\ImplicitContext\\PreparedContext::processPrepared(HH\\ImplicitContext\\_"
       "Private\\ImplicitContextData $ic, vec $prepared)[leak_safe]: mixed",
       Effects::kAny},
      {"2026.. HH\\ImplicitContext\\get_state_unsafe()[zoned]: ?string", Effects::kAny},
      {"2026.. __SystemLib\\get_active_context()[]: mixed", Effects::kAny},
      {"2026.. __SystemLib\\get_memo_agnostic_context()[]: mixed", Effects::kAny},
  };
  return kRows;
}

}  // namespace hhfuzz
