// SetRangeM: overwrites part of a string with the bytes of a scalar, a string or a vec of scalars.

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "bytecode/values/array.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

bool IsPrimitive(const Value& value) { return value.is_bool() || IsNumber(value); }

bool FitsIn(const Value& value, uint32_t size) {
  if (value.is_bool()) return size == 1;
  return size == 4 || size == 8 ? IsNumber(value) : value.is_int() && (size == 1 || size == 2);
}

class RangeWriter {
 public:
  RangeWriter(Host& host, Value& base, int64_t offset, uint32_t size, bool reverse)
      : host_(host), base_(base), offset_(offset), size_(size), reverse_(reverse) {}

  bool WritePrimitive(const Value& source) {
    if (reverse_) {
      return Invalid("Cannot set reverse range for primitive type ", DataTypeName(source.kind()));
    }
    if (!FitsIn(source, size_)) return InvalidSize(source);
    HH_DO(ReserveRange(size_));
    Store(0, source);
    return true;
  }

  bool WriteString(const Value& source, int64_t count) {
    const absl::string_view text = source.as_string().view();
    if (count == -1) count = static_cast<int64_t>(text.size());
    if (static_cast<uint64_t>(count) > text.size()) {
      return OutOfBounds("Cannot read ", count, "-byte range from ", text.size(),
                         "-byte source string");
    }
    if (size_ != 1) return InvalidSize(source);
    HH_DO(ReserveRange(count));
    std::copy_n(text.data(), count, bytes_);
    if (reverse_) std::reverse(bytes_, bytes_ + count);
    return true;
  }

  bool WriteVec(const Value& source, int64_t count) {
    const absl::Span<const Value> elements = source.as_array().elements();
    if (count == -1) count = static_cast<int64_t>(elements.size());
    if (static_cast<uint64_t>(count) > elements.size()) {
      return OutOfBounds("Cannot read ", count, " elements from vec of size ", elements.size());
    }
    HH_DO(ReserveRange(count * size_));
    const Value first = elements.empty() ? Value::Null() : elements.front();
    if (!FitsIn(first, size_)) {
      return Invalid("Bad type (", DataTypeName(first.kind()), ") and element size (", size_,
                     ") combination in vec source");
    }
    for (int64_t i = 0; i < count; ++i) {
      if (elements[i].kind() != first.kind()) {
        return Invalid("Multiple types in vec source: ", DataTypeName(first.kind()),
                       " at index 0; ", DataTypeName(elements[i].kind()), " at index ", i);
      }
      Store(reverse_ ? count - 1 - i : i, elements[i]);
    }
    return true;
  }

  template <typename... Parts>
  Failure Invalid(const Parts&... parts) {
    return host_.Throw("InvalidOperationException", absl::StrCat(parts...));
  }

 private:
  template <typename... Parts>
  Failure OutOfBounds(const Parts&... parts) {
    return host_.Throw("OutOfBoundsException", absl::StrCat(parts...));
  }

  Failure InvalidSize(const Value& source) {
    return Invalid("Invalid size ", size_, " for ",
                   source.is_bool() ? "bool" : DataTypeName(source.kind()), " source");
  }

  bool ReserveRange(int64_t length) {
    const int64_t total = base_.as_string().size();
    if (offset_ < 0 || offset_ > total - length) {
      return OutOfBounds("Cannot set ", length, "-byte range at offset ", offset_,
                         " in string of length ", total);
    }
    bytes_ = String::MutableBytes(host_.heap(), base_) + offset_;
    return host_.ChargeBytes(length);
  }

  // Little-endian. Every NaN is stored alike, because a literal does not keep its payload.
  void Store(int64_t index, const Value& source) {
    auto bits = static_cast<uint64_t>(source.as_int());
    if (source.is_double()) {
      const double real = std::isnan(source.as_double()) ? NAN : source.as_double();
      bits = size_ == 8 ? std::bit_cast<uint64_t>(real)
                        : std::bit_cast<uint32_t>(static_cast<float>(real));
    }
    for (uint32_t i = 0; i < size_; ++i)
      bytes_[index * size_ + i] = static_cast<char>(bits >> 8 * i);
  }

  Host& host_;
  Value& base_;
  int64_t offset_;
  uint32_t size_;
  bool reverse_;
  char* bytes_ = nullptr;
};

}  // namespace

bool SetRange(Host& host, Value& base, const Value& offset, const Value& source, const Value& count,
              uint32_t element_size, SetRangeOp op) {
  HH_TRY(element_count, ToInt(host, count));
  HH_TRY(start, ToInt(host, offset));
  RangeWriter writer(host, base, *start, element_size, op == SetRangeOp::kReverse);
  if (!base.is_string()) {
    return writer.Invalid("Invalid base type ", DataTypeName(base.kind()),
                          " for range set operation");
  }
  if (*element_count == 0) return true;
  if (IsPrimitive(source)) return writer.WritePrimitive(source);
  if (source.is_string()) return writer.WriteString(Value(source), *element_count);
  if (source.is_vec()) return writer.WriteVec(source, *element_count);
  return writer.Invalid("Invalid source type %s for range set operation");  // As HHVM prints it.
}

}  // namespace hhfuzz
