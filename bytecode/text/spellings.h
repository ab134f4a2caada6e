#pragma once

// The words that the reader and the printer share. Each list is in the order of its enum.

#include <array>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace hhfuzz::text {

inline constexpr absl::string_view kDialectMarker = "# hhas-dialect: ";
inline constexpr absl::string_view kSemanticsMarker = "# hhas-semantics: ";
inline constexpr absl::string_view kOptionMarker = "# hhas-option: ";

// clang-format off
inline constexpr absl::string_view kAttrNames[] = {
    "public", "protected", "private", "internal", "static", "enum", "deep_init", "interface",
    "no_expand_trait", "abstract", "no_override", "final", "sealed", "trait", "unique", "builtin",
    "persistent", "is_const", "readonly", "readonly_return", "readonly_this", "no_dynamic_props",
    "dyn_constructible", "prov_skip_frame", "foldable", "no_injection", "interceptable",
    "dyn_callable", "lsb", "no_bad_redeclare", "sys_initial_val", "no_implicit_null",
    "initial_satisfies_tc", "late_init", "noreifiedinit", "is_meth_caller", "enum_class",
    "internal_soft", "has_inherited_return_types", "no_override_regular", "dyn_referenced",
    "load_strict_packages", "in_strict_package", "eager_only", "no_mock", "no_recording",
    "variadic_named_param", "splat_param"};
inline constexpr size_t kAttrCountIn2024 = 37;  // Those that the "2024" text has come first.
inline constexpr absl::string_view kHintFlagNames[] = {
    "nullable", "extended_hint", "type_var", "soft", "type_constant", "display_nullable",
    "upper_bound", "unenforced", "resolved"};
// The memoize flags, which follow these, are directives of the body.
inline constexpr absl::string_view kFuncFlagNames[] = {
    "isAsync", "isGenerator", "isPairGenerator", "isClosureBody"};
inline constexpr absl::string_view kCallFlagNames[] = {
    "Unpack", "Generics", "LockWhileUnwinding", "SkipRepack", "SkipCoeffectsCheck",
    "EnforceMutableReturn", "EnforceReadonlyThis"};
inline constexpr absl::string_view kKeyKindNames[] = {
    "EC", "EL", "ET", "EI", "PC", "PL", "PT", "QT", "W"};
inline constexpr absl::string_view kRequirementNames[] = {
    "extends", "implements", "class", "this as"};
inline constexpr absl::string_view kCoeffectRuleNames[] = {
    ".coeffects_fun_param", ".coeffects_cc_param", ".coeffects_cc_this", ".coeffects_cc_reified",
    ".coeffects_closure_parent_scope", ".coeffects_generator_this", ".coeffects_caller"};
// clang-format on

// What a token that has no quotes may hold.
enum class Chars : uint8_t {
  kWord = 1 << 0,  // Directives, opcodes, labels and locals.
  kName = 1 << 1,  // Declared names, such as Closure$C::f#2.
  kAtom = 1 << 2,  // Anything up to white space or the end of a list.
};

inline constexpr std::array<uint8_t, 256> kCharClasses = [] {
  std::array<uint8_t, 256> classes{};
  for (size_t c = '!'; c < classes.size(); ++c) {
    const auto among = [c](absl::string_view set) {
      for (const char member : set) {
        if (static_cast<size_t>(member) == c) return true;
      }
      return false;
    };
    const bool word = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                      c >= 0x7f || among("_.$\\");
    const bool name = word || among(":#@-");
    classes[c] = static_cast<uint8_t>((word ? 1 : 0) | (name ? 2 : 0) | (among("#;>}\"") ? 0 : 4));
  }
  return classes;
}();

constexpr bool IsAmong(char c, Chars chars) {
  return (kCharClasses[static_cast<uint8_t>(c)] & static_cast<uint8_t>(chars)) != 0;
}

}  // namespace hhfuzz::text
