#include "bytecode/ir/array_specialization.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/pool.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kClassNameDelimiters = ",)]";

uint32_t FindTypeBits(absl::string_view name) {
  static const auto kBitsByName = [] {
    absl::flat_hash_map<absl::string_view, uint32_t> bits_by_name;
    for (const AssertedTypeName& type : AssertedTypeNames()) bits_by_name[type.name] = type.bits;
    return bits_by_name;
  }();
  const auto found = kBitsByName.find(name);
  return found != kBitsByName.end() ? found->second : 0;
}

// Whether `bits` are those of one kind of array, perhaps with null.
bool CanBeSpecialized(uint32_t bits) {
  using enum AssertedType::Bit;
  const auto is_within = [bits](uint32_t kind) { return (bits & ~(kind | kNull)) == 0; };
  return (bits & ~kNull) != 0 &&
         (is_within(kStaticVec | kCountedVec) || is_within(kStaticDict | kCountedDict) ||
          is_within(kStaticKeyset | kCountedKeyset));
}

absl::string_view ConsumeClassName(absl::string_view& text) {
  const absl::string_view name = text.substr(0, text.find_first_of(kClassNameDelimiters));
  text.remove_prefix(name.size());
  return name;
}

bool ConsumeSpecialization(absl::string_view& text, int depth, TypeTree& type);

bool ConsumeElementType(absl::string_view& text, int depth, TypeTree& type) {
  type.bits = ConsumeTypeName(text);
  if ((type.bits & AssertedType::kSpecialized) != 0) {
    return ConsumeSpecialization(text, depth + 1, type);
  }
  if (!NamesClass(type.bits)) return type.bits != 0;
  type.class_name = ConsumeClassName(text);
  return !type.class_name.empty() && std::ranges::none_of(type.class_name, [](char c) {
    return absl::ascii_isspace(static_cast<unsigned char>(c));
  });
}

bool ConsumeSpecialization(absl::string_view& text, int depth, TypeTree& type) {
  type.is_non_empty = absl::ConsumePrefix(&text, "N");
  if (depth == kMaxLiteralDepth || !absl::ConsumePrefix(&text, "(")) return false;
  if (absl::ConsumePrefix(&text, "[")) {
    type.shape = TypeTree::Shape::kPacked;
    return ConsumeElementType(text, depth, type.elements.emplace_back()) &&
           absl::ConsumePrefix(&text, "])");
  }
  do {
    if (absl::ConsumePrefix(&text, "...")) {
      type.shape = TypeTree::Shape::kOpenTuple;
      break;
    }
    if (!ConsumeElementType(text, depth, type.elements.emplace_back())) return false;
  } while (absl::ConsumePrefix(&text, ","));
  return absl::ConsumePrefix(&text, ")");
}

}  // namespace

uint32_t ConsumeTypeName(absl::string_view& text) {
  size_t size = absl::StartsWith(text, "?") ? 1 : 0;
  while (size < text.size() && absl::ascii_isalpha(static_cast<unsigned char>(text[size]))) ++size;
  const absl::string_view rest = text.substr(size);
  const bool is_specialized = absl::StartsWith(rest, "(");
  if (is_specialized && absl::EndsWith(text.substr(0, size), "N")) --size;
  if (absl::StartsWith(rest, "<=")) size += 2;
  if (absl::StartsWith(rest, "=")) size += 1;
  const uint32_t bits = FindTypeBits(text.substr(0, size));
  if (bits == 0 || (is_specialized && !CanBeSpecialized(bits))) return 0;
  text.remove_prefix(size);
  return is_specialized ? bits | AssertedType::kSpecialized : bits;
}

std::optional<TypeTree> ParseSpecialization(uint32_t bits, absl::string_view specialization) {
  TypeTree type{.bits = bits};
  if (!ConsumeSpecialization(specialization, 0, type) || !specialization.empty()) {
    return std::nullopt;
  }
  return type;
}

bool IsValidAssertedType(uint32_t bits, absl::string_view detail) {
  if (NameOfAssertedBits(bits).empty()) return false;
  if ((bits & AssertedType::kSpecialized) == 0) return NamesClass(bits) != detail.empty();
  return CanBeSpecialized(bits & ~AssertedType::kSpecialized) &&
         ParseSpecialization(bits, detail).has_value();
}

std::string CloseTruncatedSpecialization(absl::string_view truncated) {
  const size_t last_comma = truncated.rfind(',');
  if (last_comma == absl::string_view::npos) return {};
  std::string closed(truncated.substr(0, last_comma));
  std::vector<bool> is_packed;  // For each open specialization.
  for (const char c : closed) {
    if (c == '(') is_packed.push_back(false);
    if (c == '[' && !is_packed.empty()) is_packed.back() = true;
    if (c == ')' && !is_packed.empty()) is_packed.pop_back();
  }
  for (const bool packed : std::views::reverse(is_packed)) closed += packed ? "])" : ",...)";
  return closed;
}

std::string RemapClassNames(absl::string_view specialization,
                            absl::FunctionRef<absl::string_view(absl::string_view)> visit) {
  std::string remapped;
  for (size_t equals = specialization.find('='); equals != absl::string_view::npos;
       equals = specialization.find('=')) {
    absl::StrAppend(&remapped, specialization.substr(0, equals + 1));
    specialization.remove_prefix(equals + 1);
    absl::StrAppend(&remapped, visit(ConsumeClassName(specialization)));
  }
  absl::StrAppend(&remapped, specialization);
  return remapped;
}

}  // namespace hhfuzz
