#pragma once

// `$base[$key]` in all its uses, on any base: arrays, strings, collections, and the errors for
// the rest. The array-building opcodes are here too. A base may be Uninit.
//
// A warning or a conversion may run the program's code. A `base` that is to be written must stay
// where it is if that happens, though its value may change.

#include "absl/types/span.h"
#include "bytecode/ir/subops.h"
#include "bytecode/values/host.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// `mode` is kNone, kWarn or kInOut.
Value GetElement(Host& host, const Value& base, const Value& key, MOpMode mode);
Result<bool> IssetElement(Host& host, const Value& base, const Value& key);

// An intermediate step of a write: returns the element's address, after copying `base` if it is
// shared. `mode` is kDefine or kUnset. Where HHVM continues with a temporary, returns `scratch`.
// Null on failure.
Value* ElementForWrite(Host& host, Value& base, const Value& key, MOpMode mode, Value& scratch);
Value* NewElementForWrite(Host& host, Value& base, Value& scratch);

// Each returns the expression's value. A null `key` stands for `$base[]`.
Value SetElement(Host& host, Value& base, const Value* key, Value element);
Value SetOpElement(Host& host, Value& base, const Value* key, SetOpOp op, const Value& right);
Value IncDecElement(Host& host, Value& base, const Value* key, IncDecOp op);
[[nodiscard]] bool UnsetElement(Host& host, Value& base, const Value& key);
[[nodiscard]] bool SetRange(Host& host, Value& base, const Value& offset, const Value& source,
                            const Value& count, uint32_t element_size, SetRangeOp op);

// The opcodes of the same names.
Value NewKeysetArray(Host& host, absl::Span<const Value> keys);
[[nodiscard]] bool AddElem(Host& host, Value& array, const Value& key, Value element);
[[nodiscard]] bool AddNewElem(Host& host, Value& array, Value element);
Value ColFromArray(Host& host, CollectionType type, const Value& array);
Value Idx(Host& host, const Value& base, const Value& key, const Value& fallback);
Value ArrayIdx(Host& host, const Value& base, const Value& key, const Value& fallback);
Result<bool> AKExists(Host& host, const Value& key, const Value& base);
Value MarkLegacy(Host& host, const Value& value, const Value& recursive, bool marked);

// The result of reading or writing an offset of a string. `text` has at most one byte. HHVM's
// result is static, and HHBBC asserts that.
Value GetStaticCharacter(absl::string_view text);

}  // namespace hhfuzz
