#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/name_map.h"
#include "bytecode/ir/program.h"
#include "optimizer/faults/faults.h"
#include "optimizer/types/arena.h"
#include "optimizer/types/class_info.h"

namespace hhfuzz::opt {

// The classes of the library, or those of a program over the library's.
//
// A class that does not link can never be used. One whose interfaces disagree on a constant is
// dropped. A missing parent, a cycle or a second class of one name only has to leave the tables
// consistent.
class Hierarchy {
 public:
  // `library` is null when the units are the library's.
  void Build(const Semantics& semantics, const Pool& pool, absl::Span<const Unit> units,
             const Hierarchy* library, const Faults& faults);

  // Null if there is none.
  const ClassInfo* Find(const String& name) const;
  const ClassInfo* Find(absl::string_view name) const;

  // In the order of the units.
  absl::Span<ClassInfo> classes() { return absl::MakeSpan(classes_); }
  absl::Span<ClassInfo* const> preorder() const { return preorder_; }
  size_t GetClassIndex(const ClassInfo& cls) const {
    return static_cast<size_t>(&cls - classes_.data());
  }

  // Whether some class has the name, even one that was dropped.
  bool HasClassNamed(const String& name) const {
    return by_name_.Find(name) != nullptr || Find(name) != nullptr;
  }

  // Sets `traits` to those that `cls` uses, directly or not, the nearest first. False if there are
  // too many. `for_members` leaves out those whose members have already been copied into their
  // user.
  bool CollectTraits(const ClassInfo& cls, bool for_members,
                     std::vector<const ClassInfo*>& traits) const;

 private:
  struct Links {
    ClassInfo* first_child = nullptr;
    ClassInfo* next_sibling = nullptr;
  };

  void Declare(const Semantics& semantics, absl::Span<const Unit> units);
  void FindParents(const Faults& faults);
  bool InheritsConstantTwice(const Class& decl, const Faults& faults);
  void NumberClasses();
  void CollectInterfaces(ClassInfo& cls);
  bool DeclaresToString(const Class& decl) const;
  bool AddInterfaces(const Class& source);

  const Pool* pool_ = nullptr;
  const Hierarchy* library_ = nullptr;
  StringId to_string_ = StringId::kNone;
  std::vector<ClassInfo> classes_;
  std::vector<ClassInfo*> preorder_;
  NameMap<const ClassInfo*> by_name_;
  Arena arena_;
  std::vector<Links> links_;
  std::vector<const ClassInfo*> interfaces_;
  std::vector<const ClassInfo*> traits_;
  std::vector<StringId> names_;
};

}  // namespace hhfuzz::opt
