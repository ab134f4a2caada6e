#pragma once

// Messages between a process and its forks. Both ends are one binary, so trivially copyable data
// travels as its bytes, and the format needs no version.

#include <cstring>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

// Lists the data members of any other struct, in order. To omit one is a compile error.
#define HH_SERIALIZABLE(...)           \
  template <typename Self>             \
  static auto TieMembers(Self& self) { \
    auto& [__VA_ARGS__] = self;        \
    return std::tie(__VA_ARGS__);      \
  }

namespace hhfuzz {
namespace serialization {

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
concept HasMembers = requires(T& value) { T::TieMembers(value); };

// A string, or a vector of trivially copyable elements.
template <typename T>
concept IsFlatList = requires(T& list) {
  list.data();
  requires std::is_trivially_copyable_v<typename T::value_type>;
};

template <typename T>
void Write(const T& value, std::string& out) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof(T));
  } else if constexpr (HasMembers<T>) {
    std::apply([&](const auto&... member) { (Write(member, out), ...); }, T::TieMembers(value));
  } else if constexpr (kIsOptional<T>) {
    Write(value.has_value(), out);
    if (value) Write(*value, out);
  } else if constexpr (IsFlatList<T>) {
    Write(value.size(), out);
    out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(value[0]));
  } else {
    Write(value.size(), out);
    for (const auto& element : value) Write(element, out);
  }
}

inline bool ReadBytes(absl::string_view& in, void* target, size_t size) {
  if (size > in.size()) return false;
  if (size != 0) std::memcpy(target, in.data(), size);
  in.remove_prefix(size);
  return true;
}

// Returns false if `in` is too short.
template <typename T>
bool Read(absl::string_view& in, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return ReadBytes(in, &value, sizeof(T));
  } else if constexpr (HasMembers<T>) {
    return std::apply([&](auto&... member) { return (Read(in, member) && ...); },
                      T::TieMembers(value));
  } else if constexpr (kIsOptional<T>) {
    bool is_present = false;
    return Read(in, is_present) && (!is_present || Read(in, value.emplace()));
  } else {
    size_t size = 0;
    if (!Read(in, size) || size > in.size()) return false;
    value.resize(size);
    if constexpr (IsFlatList<T>) {
      return ReadBytes(in, value.data(), size * sizeof(value[0]));
    } else {
      for (auto& element : value) {
        if (!Read(in, element)) return false;
      }
      return true;
    }
  }
}

}  // namespace serialization

template <typename T>
std::string Serialize(const T& value) {
  std::string bytes;
  serialization::Write(value, bytes);
  return bytes;
}

// Fails unless `bytes` holds exactly one T.
template <typename T>
absl::StatusOr<T> Deserialize(absl::string_view bytes) {
  T value{};
  if (serialization::Read(bytes, value) && bytes.empty()) return value;
  return absl::DataLossError("a message between processes has the wrong size");
}

}  // namespace hhfuzz
