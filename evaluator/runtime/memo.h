#pragma once

// The caches of memoized functions, and the keys that stand for arguments.

#include <string>

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// An int or a string that is equal for equal values, with HHVM's bytes.
Value MemoKey(Machine& m, const Value& value);
// The parts of such a key.
[[nodiscard]] bool AppendMemoKey(Machine& m, const Value& value, std::string& key);
void AppendMemoText(absl::string_view text, std::string& key);

// The bits of a double, the same for every NaN: a literal does not keep a payload or a sign.
uint64_t CanonicalBits(double number);

struct MemoEntry {
  Value value;            // Uninit if there is none.
  bool is_eager = false;  // An async function's plain result, and not its awaitable.
};

// The top frame's cache, under the keys that these locals hold.
Result<MemoEntry> FindMemo(Machine& m, LocalRange keys);
[[nodiscard]] bool StoreMemo(Machine& m, LocalRange keys, const MemoEntry& entry);

}  // namespace hhfuzz::eval
