#pragma once

// Turns the code of 4.165 units, with the placeholders of opcode_forms.h, into 2024 code that
// behaves alike. docs/formats.md lists the sequences.

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "bytecode/edit/code_editor.h"
#include "bytecode/ir/program.h"
#include "bytecode/source_map.h"

namespace hhfuzz::text {

inline bool IsAssertion(const Instr& instr) { return instr.info().has(Imm::kAssertedType); }

struct LoweringError {
  size_t file;
  ReadError error;
};

// `sources` describe the last units of `program`, and are kept in step with their code.
std::optional<LoweringError> Lower4165(Program& program, absl::Span<UnitSource> sources);

// The prologue is the code that always runs before the body does anything. Its checks are those
// that a 2024 call makes itself.
InstrIndex FindPrologueEnd(const Func& func);

// The method that ReifiedLowering adds to each reified class. It is builtin, so that it reports its
// caller's line. HHVM refuses a builtin method in a user's class, so "2026" text omits the
// attribute, and the reader restores it.
inline constexpr absl::string_view kReifiedCheckMethod = "86reifiedcheck";

// In 4.165, allocating an object also initializes its reified generics. In 2024 the code does.
class ReifiedLowering {
 public:
  // The unnamed locals that a function's sequences share, made on first use.
  struct Temporaries {
    LocalId cls = kNoLocal;
    LocalId generics = kNoLocal;
  };

  explicit ReifiedLowering(Program& program);

  // Gives a class the methods that the sequences call.
  void PrepareClass(Class& cls, ClassSource& source);
  // The instruction at `index` is NewObj, NewObjD or NewObjS.
  void LowerNew(Func& func, InstrIndex index, CodeEditor& editor, Temporaries& temporaries);

  // The inverses of PrepareClass() and LowerNew(). DowngradeAllocations() returns the description
  // of an allocation that has no 4.165 form.
  void RestoreClass(Class& cls) const;
  std::optional<std::string> DowngradeAllocations(Func& func);

 private:
  bool MayBeReified(const Instr& instr) const;
  bool DowngradeNew(Func& func, InstrIndex index, bool takes_generics,
                    const std::vector<uint32_t>& incoming_edges, CodeEditor& editor);

  Pool& pool_;
  // The classes that have reified generics or such an ancestor, in lower case.
  absl::flat_hash_set<std::string> reified_;
};

// Adds an unnamed local unless `local` already is one.
inline LocalId TemporaryLocal(Func& func, LocalId& local) {
  if (local == kNoLocal) local = func.local_count++;
  return local;
}

}  // namespace hhfuzz::text
