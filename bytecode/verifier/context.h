#pragma once

// The state that the verifier's checks share. Each check returns false after recording an error.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "absl/base/attributes.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "bytecode/ir/name_map.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz::verifier {

// A class or an alias.
struct NamedType {
  const Unit* unit = nullptr;
  const Class* cls = nullptr;
  uint32_t number = 0;  // The 1-based index among the program's classes.
};

// Which class each closure runs in. A closure that another creates runs in that one's class.
class ClosureScopes {
 public:
  // The number 0 stands for no class. Classes are added in the order of their numbers.
  void AddClass(bool is_closure) {
    nodes_.push_back({static_cast<uint32_t>(nodes_.size()), is_closure});
  }
  // False if the closure already runs in another class.
  bool Join(uint32_t closure, uint32_t creator);
  // Returns the name of the first function that was recorded as creating the closure.
  StringId RecordCreator(uint32_t closure, StringId function_name) {
    StringId& creator = nodes_[closure].creator_name;
    if (creator == StringId::kNone) creator = function_name;
    return creator;
  }

 private:
  struct Node {
    uint32_t parent;
    bool is_closure;  // A set that has a class has it as its root.
    StringId creator_name = StringId::kNone;
  };
  uint32_t Root(uint32_t number);

  absl::InlinedVector<Node, 32> nodes_ = {{0, false}};
};

// The facts about an instruction that CheckCode() computes for CheckFlow().
struct Site {
  static constexpr uint32_t kNotATarget = 0;
  uint32_t target_number = kNotATarget;
  InstrIndex handler = kNoInstr;  // The target of the innermost handler.
  InstrIndex next_to_check = 0;
};

struct Context {
  explicit Context(const Program& program) : pool(*program.pool), semantics(*program.semantics) {}

  // Each records an error at the current location.
  template <typename... Parts>
  ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE bool FailAt(InstrIndex index, const char* rule,
                                                          Parts... parts) {
    return Record(index, rule, {absl::AlphaNum(parts).Piece()...});
  }
  template <typename... Parts>
  bool Fail(const char* rule, Parts... parts) {
    return FailAt(kNoInstr, rule, parts...);
  }
  bool Record(InstrIndex index, const char* rule, std::initializer_list<absl::string_view> parts);

  const Pool& pool;
  const Semantics& semantics;
  std::optional<VerifyError> error;
  NameMap<NamedType> types;
  ClosureScopes closure_scopes;

  // The current location.
  const Unit* unit = nullptr;
  const Class* cls = nullptr;
  uint32_t class_number = 0;
  const Func* func = nullptr;
  StringId declaration = StringId::kNone;

  // The properties of the current class.
  NameMap<const Property*, NameCase::kSignificant> properties;
  // The local names and the sites of the current function.
  NameMap<bool, NameCase::kSignificant> local_names;
  absl::InlinedVector<Site, 512> sites;
  uint32_t target_count = 0;
  uint32_t inout_count = 0;
  absl::InlinedVector<LocalId, 4> silence_locals;  // Sorted.
};

bool IsClosure(const Pool& pool, const Class& cls);

// The current function's parameters, flags, coeffect rules and locals.
bool CheckSignature(Context& context);
// `type_parameters` are those of the declaration that has the attributes in `list`.
bool CheckAttributes(Context& context, const std::vector<UserAttribute>& list,
                     absl::Span<const StringId> type_parameters = {});
// The current function's jumps, handlers, operands and member sequences, reachable or not.
bool CheckCode(Context& context);
// The member sequence that starts at `base`. Returns its last instruction, or kNoInstr.
InstrIndex CheckMemberSequence(Context& context, InstrIndex base);
// The stack, iterators and silences along every path. Needs CheckCode() to have passed.
bool CheckFlow(Context& context);

}  // namespace hhfuzz::verifier
