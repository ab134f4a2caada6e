#include "bytecode/values/value.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "bytecode/values/array.h"
#include "bytecode/values/object.h"
#include "bytecode/values/string.h"

namespace hhfuzz {
namespace {

using ArrayPair = std::pair<const Array*, const Array*>;
using Pending = absl::InlinedVector<ArrayPair, 8>;

// Compares all but the contents of arrays, which it leaves in `pending`.
bool IdenticalOutside(const Value& a, const Value& b, Pending& pending) {
  if (a.kind() != b.kind()) return false;
  if (a.is_null_or_uninit() || a.as_int() == b.as_int()) return true;
  if (a.is_double()) return a.as_double() != a.as_double() && b.as_double() != b.as_double();
  if (a.is_string() || a.is_lazy_class() || a.kind() == Kind::kEnumClassLabel) {
    return a.as_string().Equals(b.as_string());
  }
  if (a.is_array()) {
    pending.emplace_back(&a.as_array(), &b.as_array());
    return true;
  }
  if (a.kind() != Kind::kRFunc && a.kind() != Kind::kRClsMeth) return false;
  const auto left = a.as_object().slots();
  const auto right = b.as_object().slots();
  pending.emplace_back(&left[Object::kGenericsSlot].as_array(),
                       &right[Object::kGenericsSlot].as_array());
  return left[Object::kPointerSlot].as_int() == right[Object::kPointerSlot].as_int();
}

bool IdenticalElements(const Array& a, const Array& b, Pending& pending) {
  if (a.size() != b.size() || a.has_legacy_mark() != b.has_legacy_mark() ||
      a.next_key() != b.next_key()) {
    return false;
  }
  for (uint32_t i = a.first(), j = b.first(); i != a.end(); i = a.next(i), j = b.next(j)) {
    if (a.kind == Kind::kDict && !IdenticalOutside(a.key_at(i), b.key_at(j), pending)) return false;
    if (!IdenticalOutside(a.value_at(i), b.value_at(j), pending)) return false;
  }
  return true;
}

}  // namespace

bool Identical(const Value& a, const Value& b) {
  // Memoizing pairs avoids exponential time on values with shared parts. It starts only after this
  // many pairs, to keep small values fast.
  constexpr int kUnremembered = 64;
  Pending pending;
  if (!IdenticalOutside(a, b, pending)) return false;
  if (pending.empty()) return true;
  absl::flat_hash_set<ArrayPair> seen;
  for (int64_t visits = 0; !pending.empty(); ++visits) {
    const ArrayPair pair = pending.back();
    pending.pop_back();
    if (visits >= kUnremembered && !seen.insert(pair).second) continue;
    if (!IdenticalElements(*pair.first, *pair.second, pending)) return false;
  }
  return true;
}

}  // namespace hhfuzz
