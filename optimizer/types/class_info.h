#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "bytecode/ir/ids.h"

namespace hhfuzz {
class String;
struct Class;
struct Unit;
}  // namespace hhfuzz

namespace hhfuzz::opt {

// A class, interface, trait or enum, and its position in the hierarchy. The index builds these.
struct ClassInfo {
  const String* name = nullptr;
  StringId name_id = StringId::kNone;
  const Class* decl = nullptr;
  const Unit* unit = nullptr;
  const ClassInfo* parent = nullptr;
  // A class of this name in an earlier unit. Only closures may have one.
  const ClassInfo* previous_with_name = nullptr;
  // The nearest library class among this one and its ancestors.
  const ClassInfo* library_base = nullptr;
  // Includes inherited interfaces. The list is truncated if !knows_all_interfaces.
  absl::Span<const ClassInfo* const> interfaces;
  // A superset of this class's subtypes in its own hierarchy, itself included.
  absl::Span<const ClassInfo* const> family;
  // Classes are numbered in preorder, the library's and the program's apart. This one is `first`,
  // and its descendants follow, up to but not including `last`.
  uint32_t first = 0;
  uint32_t last = 0;
  bool is_library = false;
  bool is_interface = false;
  bool is_trait = false;
  bool is_closure = false;
  // No other class is a subtype of it.
  bool is_leaf = false;
  bool knows_all_interfaces = true;
  // Its first use may run an initializer, or check an initial value that fails.
  bool init_may_raise = false;
  bool has_const_properties = false;  // Includes inherited properties.

  // Whether this is `other` or one of its descendants.
  bool Extends(const ClassInfo& other) const {
    const ClassInfo* peer = other.is_library ? library_base : is_library ? nullptr : this;
    return peer != nullptr && other.first <= peer->first && peer->first < other.last;
  }
  // Whether this class certainly is, extends or implements `other`, and whether it may.
  bool IsA(const ClassInfo& other) const {
    if (!other.is_interface) return Extends(other);
    for (const ClassInfo* interface : interfaces) {
      if (interface == &other) return true;
    }
    return this == &other;
  }
  bool MayBeA(const ClassInfo& other) const {
    return IsA(other) || (other.is_interface && !knows_all_interfaces);
  }
};

}  // namespace hhfuzz::opt
