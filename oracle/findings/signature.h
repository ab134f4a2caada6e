#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "support/process/serialization.h"

namespace hhfuzz {

// Each comment gives the spelling, and what the fields of a Signature hold.
enum class SignatureKind : uint8_t {
  kNone,
  kCrash,             // crash:ORIGIN:DETAIL, a worker's stage and how it ended.
  kHang,              // hang:ORIGIN
  kInvalidInput,      // invalid-input:DETAIL, a rule of the verifier.
  kCheck,             // check:DETAIL, an invariant of the optimizer.
  kClaim,             // claim:DETAIL:ORIGIN, the kind of claim and where it came from.
  kRule,              // rule:ORIGIN:DETAIL, a rule and a difference.
  kParseEmit,         // parse-emit
  kNondeterministic,  // nondeterministic
  kRoundTrip,         // round-trip:DETAIL, a format.
  kNonMonotone,       // non-monotone:ORIGIN, an opcode.
  kOptimizer,         // optimizer:DETAIL, of an optimizer whose rules cannot be bisected.
  kEngine,            // engine:DETAIL, or engine:ORIGIN:DETAIL with the outlier of three.
  kSanitizer,         // sanitizer:DETAIL:ORIGIN, the kind of error and its function, if any.
  kReader,            // reader:DETAIL
  kLaw,               // law:DETAIL, a law of the lattice.
  kOther,             // Any other text, as DETAIL.
};

// Identifies a finding. It holds no index, name or value from the program, and its spelling is
// released: users list it, and IDs are derived from it.
struct Signature {
  SignatureKind kind = SignatureKind::kNone;
  std::string origin;
  std::string detail;

  // Accepts any text, and ToString() gives that text back.
  static Signature Parse(absl::string_view text);
  std::string ToString() const;
  // The first field of ToString(), such as "rule".
  absl::string_view GetKindName() const;
  // A short hash of ToString(), the same on every machine and in every version.
  std::string GetId() const;

  bool empty() const { return kind == SignatureKind::kNone; }
  // Whether a worker or an external command exceeded its time limit.
  bool IsTimeout() const;
  // Whether a worker or an external command crashed, failed or exceeded a limit. The machine may
  // cause that by accident, so it must be confirmed.
  bool IsAbnormalExit() const;
  bool IsWorkerFailure() const {
    return kind == SignatureKind::kCrash || kind == SignatureKind::kHang;
  }
  // The flag that names the external command at fault, or empty if the signature implies none.
  absl::string_view GetCommandFlag() const;

  auto operator<=>(const Signature&) const = default;
  HH_SERIALIZABLE(kind, origin, detail)
};

// Details of kOptimizer and kEngine, for a command that ended abnormally.
inline constexpr absl::string_view kTimeoutDetail = "timeout";
inline constexpr absl::string_view kOutputLimitDetail = "endless-output";
inline constexpr absl::string_view kCrashDetailPrefix = "crash:";
inline constexpr absl::string_view kExitDetailPrefix = "exit-";
// Starts the detail of kOptimizer for a change of behaviour. The rewrite at fault follows.
inline constexpr absl::string_view kRewriteDetailPrefix = "rewrite:";
Signature MakeRewriteSignature(absl::string_view evidence);
// The detail of kClaim for an assertion in optimized code.
inline constexpr absl::string_view kAssertionDetail = "assertion";

}  // namespace hhfuzz
