#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/runtime_options.h"
#include "bytecode/ir/subops.h"
#include "bytecode/values/heap.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// Defined in bytecode/ir/semantics.h, which few files need.
struct Semantics;
extern const Semantics kSemantics4165;

// The numbers are those of Hack's E_ constants.
enum class Severity : uint16_t {
  kError = 1,
  kWarning = 2,
  kNotice = 8,
  kUserError = 256,
  kUserWarning = 512,
  kUserNotice = 1024,
  kStrict = 2048,
  kRecoverableError = 4096,
  kDeprecated = 8192,
  kUserDeprecated = 16384,
};

// What a Host returns after recording the cause of a failure. It converts to the failure of each
// kind of result: a failed Value or Result, or false from an operation with no result.
struct [[nodiscard]] Failure {
  operator Value() const { return Value::Failed(); }  // NOLINT(google-explicit-constructor)
  operator bool() const { return false; }             // NOLINT(google-explicit-constructor)
};

// The result of an operation that gives a plain C++ value. Unlike std::optional it has no test for
// truth, so a Result<bool> cannot be mistaken for its contents.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)), failed_(false) {}  // NOLINT(google-explicit-*)
  Result(Failure /*unused*/) : value_(), failed_(true) {}        // NOLINT(google-explicit-*)

  bool failed() const { return failed_; }
  const T& operator*() const { return value_; }
  T& operator*() { return value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_;
  bool failed_;
};

// Declares `name` as the Value or Result of `expression`, or passes its failure on.
#define HH_TRY(name, expression)                \
  auto name = (expression);                     \
  if (name.failed()) return ::hhfuzz::Failure { \
    }
// Passes on the failure of an operation that returns false for it.
#define HH_DO(expression)                       \
  if (!(expression)) return ::hhfuzz::Failure { \
    }

// The environment of an operator or a library function. Any method but heap(), options() and
// semantics() may fail, and may run the program's own code, which can change any value that the
// caller holds no reference to. A caller must propagate a failure immediately.
//
// The evaluator's host performs every request. The constant folder's host fails every request.
class Host {
 public:
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  Heap& heap() { return heap_; }
  const RuntimeOptions& options() const { return *options_; }
  const Semantics& semantics() const { return *semantics_; }

  // Checks the memory budget before an allocation whose size the program chose.
  [[nodiscard]] bool Reserve(uint64_t bytes) {
    return heap_.HasCapacityFor(bytes) || Exhaust(Resource::kMemory);
  }
  // Accounts for work that grows with the operands and allocates nothing.
  [[nodiscard]] bool Charge(int64_t steps) {
    return heap_.Charge(steps) || Exhaust(Resource::kSteps);
  }
  [[nodiscard]] bool ChargeBytes(size_t bytes) {
    const int64_t steps = static_cast<int64_t>(bytes) / Heap::kBytesPerStep;
    return steps == 0 || Charge(steps);
  }
  // Checks the budget and the largest size of a string.
  Value NewString(absl::string_view text);
  // The checks of NewString() alone, before building a string of `size` bytes.
  [[nodiscard]] bool ReserveString(uint64_t size);

  // Guards one level of native recursion: over a nested value, or back into the program.
  class Nesting {
   public:
    explicit Nesting(Host& host) : host_(host) { ++host_.nesting_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --host_.nesting_; }
    [[nodiscard]] bool Check() const {
      return host_.nesting_ <= kMaxNesting || host_.Exhaust(Resource::kNesting);
    }

   private:
    Host& host_;
  };
  static constexpr int kMaxNesting = 1000;

  // Shows in backtraces a call of `function` by the running native, where HHVM's library is Hack
  // code that calls a helper. `function` must outlive the guard.
  class HelperFrame {
   public:
    HelperFrame(Host& host, absl::string_view function) : host_(host) {
      host_.PushHelperFrame(function);
    }
    HelperFrame(const HelperFrame&) = delete;
    HelperFrame& operator=(const HelperFrame&) = delete;
    ~HelperFrame() { host_.PopHelperFrame(); }

   private:
    Host& host_;
  };

  enum class Resource : uint8_t { kSteps, kMemory, kNesting };
  virtual Failure Exhaust(Resource resource) = 0;

  // A notice, warning or recoverable error. False if it ended in an exception or a fatal error.
  [[nodiscard]] virtual bool Raise(Severity severity, absl::string_view message) = 0;
  // Throws a new instance of a library class, such as "InvalidOperationException".
  virtual Failure Throw(absl::string_view class_name, absl::string_view message) = 0;
  virtual Failure Fatal(absl::string_view message) = 0;
  // Ends the run without a result, because HHVM's behavior for `feature` is not implemented.
  virtual Failure Unsupported(absl::string_view feature) { return Fatal(feature); }
  [[nodiscard]] virtual bool Write(absl::string_view output) = 0;

  // A comparison's result depends on whether two arrays that hold NaN are one allocation.
  [[nodiscard]] virtual bool NoteNanIdentity() = 0;

  virtual Value Call(const Value& callable, absl::Span<const Value> arguments) = 0;
  virtual Result<bool> IsCallable(const Value& value) = 0;
  virtual Result<bool> HasMethod(const ClassRef& cls, absl::string_view name) = 0;
  // Ignores visibility. A missing method is fatal.
  virtual Value CallMethod(Object& object, absl::string_view name,
                           absl::Span<const Value> arguments) = 0;
  // An instance of the class named, with its initial properties. Runs no constructor. A library
  // class's declared properties are its first slots, in order.
  virtual Value NewObject(absl::string_view class_name) = 0;
  // A collection around `elements`, which have the form that Object::kElementsSlot states.
  virtual Value NewCollection(CollectionType type, Value elements) = 0;
  // A dict of the properties that are set, in HHVM's order. A protected name is prefixed with
  // "\0*\0", and a private one with "\0Class\0".
  virtual Value Properties(const Object& object) = 0;

  enum class PropertyOrder : uint8_t { kBySlot, kAsPrinted };
  struct DeclaredProperty {
    uint32_t slot;
    const String* name;
    const ClassRef* declarer;
    bool is_late_init;
  };
  // For comparing objects. Empty past the class's last property. Runs no code.
  virtual std::optional<DeclaredProperty> DeclaredPropertyAt(const ClassRef& /*cls*/,
                                                             PropertyOrder /*order*/,
                                                             uint32_t /*index*/) {
    return std::nullopt;
  }

 protected:
  Host() = default;
  ~Host() = default;
  void set_options(const RuntimeOptions& options) { options_ = &options; }
  void set_semantics(const Semantics& semantics) { semantics_ = &semantics; }

 private:
  virtual void PushHelperFrame(absl::string_view /*function*/) {}
  virtual void PopHelperFrame() {}

  Heap heap_;
  const RuntimeOptions* options_ = nullptr;
  const Semantics* semantics_ = &kSemantics4165;
  int nesting_ = 0;
};

}  // namespace hhfuzz
