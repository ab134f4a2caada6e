#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/program.h"
#include "bytecode/values/host.h"
#include "bytecode/values/object.h"

namespace hhfuzz {

struct Budgets {
  int64_t steps = 1'000'000'000;
  int64_t memory_bytes = int64_t{512} << 20;
  int64_t output_bytes = int64_t{256} << 20;
  int32_t call_depth = 100'000;
};

// One activation of a function of the program, as an Observer sees it.
struct FrameView {
  FuncIndex func;
  const Value* locals;
  absl::Span<const Value> stack;  // The top is last.
  const Object* self;             // Null outside an instance method.
  const ClassRef* late_bound;     // Null outside a class.
  // What this activation ran last. kNoInstr at its entry, and when it resumes after suspending.
  InstrIndex previous;
};

// A declared property, just after a write to it or into it.
struct PropertyView {
  const Class& declared_in;
  const String& name;
  const Value& value;
  const ClassRef* holder;  // The object's class. Null for a static property.
};

// Watches the program's own functions; library code is not shown. Returning false ends the run.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual bool BeforeInstr(const FrameView& frame, InstrIndex index) = 0;
  // An exception leaves the instruction, which may be a call. Fatal errors are not reported.
  virtual bool Threw(const FrameView& frame, InstrIndex index) = 0;
  // A RetC or RetM that checks its value is about to return it, converted if the hint says so.
  virtual void CheckedReturnValue(const FrameView& /*frame*/, InstrIndex /*index*/) {}
  // The instruction, or something that it called, printed, raised or wrote outside its frame. Only
  // the innermost few activations are told. Writes by native functions are not reported.
  virtual void HadEffect(FuncIndex /*func*/, InstrIndex /*index*/, absl::string_view /*effect*/) {}
  virtual void WroteProperty(FuncIndex /*func*/, InstrIndex /*index*/,
                             const PropertyView& /*property*/) {}
  // Called when Outcome::unspecified is set.
  virtual void ReachedUnspecifiedBehavior() {}
};

struct RunOptions {
  Budgets budgets;
  // HHVM's repo mode: every unit's definitions exist from the start. Otherwise a unit other than
  // the first is loaded by an include.
  bool repo_mode = true;
  // Outside repo mode, a lookup of an undefined name loads the unit that declares it.
  bool autoloads = false;
  // Hides what an optimizer may change: every object's number is 0, and traces are empty.
  bool mask_unstable = false;
  Observer* observer = nullptr;
};

enum class TerminationReason : uint8_t {
  // Conclusive:
  kReturned,
  kExited,
  kUncaughtException,
  kFatalError,
  // Inconclusive:
  kNoEntryPoint,
  kUnsupported,        // `detail` names the feature.
  kUndefinedBehavior,  // `detail` starts with the opcode's name, then a colon.
  kStepBudget,
  kMemoryBudget,
  kDepthBudget,  // Of calls, or of nesting in a value.
  kOutputBudget,
  kStoppedByObserver,
};
inline bool IsConclusive(TerminationReason termination) {
  return termination <= TerminationReason::kFatalError;
}

// A notice, warning or error that was printed, or an uncaught exception.
struct Diagnostic {
  Severity severity;
  int32_t line;
  // Its whole text, location included, is output.substr(begin, end - begin).
  uint32_t begin;
  uint32_t end;
};

// A point of a run after which an optimizer may change what the program does.
struct UnspecifiedBehavior {
  enum class Kind : uint8_t {
    // A comparison depended on whether two arrays that hold NaN were one allocation.
    kNanIdentity,
    // In repo mode, the program looked up a class that a unit declares but could not define. That
    // error waits for the unit to be included, and until then an optimizer may assume the class.
    kUnlinkedClass,
  };
  Kind kind;
  size_t output_size;  // How much of the output precedes it.
};

struct Outcome {
  TerminationReason termination = TerminationReason::kReturned;
  int exit_status = 0;
  std::string output;  // As HHVM prints it, diagnostics included.
  std::vector<Diagnostic> diagnostics;
  // The class of an uncaught exception, the message of a fatal error, or as TerminationReason says.
  std::string detail;
  bool is_link_error = false;  // The fatal error came from defining a class.
  int64_t steps = 0;
  std::optional<UnspecifiedBehavior> unspecified;  // The first, if there was any.
};

// The reference evaluator. The first run of a version links its library; a run then costs
// microseconds to start, and leaves nothing behind for the next.
class Evaluator {
 public:
  Evaluator();
  ~Evaluator();

  // `program` must verify. Overwrites `outcome`, reusing its buffers.
  void Run(const Program& program, const RunOptions& options, Outcome& outcome);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hhfuzz
