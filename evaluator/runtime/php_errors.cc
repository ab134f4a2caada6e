#include "evaluator/runtime/php_errors.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/library/php.h"

namespace hhfuzz::eval {
namespace {

int64_t GetPhpYear(const Machine& m) { return PhpYearOf(m.pool(), *m.definitions.unit(0).decl); }

// The names of Hack's own types have changed.
bool HasSameMessageInPhp(absl::string_view message) {
  const bool is_about_hint =
      absl::StartsWith(message, "Argument ") || absl::StartsWith(message, "Value returned from ");
  return (is_about_hint && absl::StrContains(message, "() must ") &&
          !absl::StrContains(message, "HH\\")) ||
         absl::StartsWith(message, "AddElemC: ");
}

}  // namespace

bool IsLoweredFromPhp(const Machine& m) { return GetPhpYear(m) != 0; }

Result<std::string> TranslatePhpError(Machine& m, absl::string_view message) {
  const bool is_fatal_op = m.frame->pc != nullptr && m.frame->pc->op() == Op::kFatal;
  if (is_fatal_op) return std::string(message);
  if (HasSameMessageInPhp(message)) {
    return absl::StrReplaceAll(message, {{", darray given", ", array given"}});
  }
  if (absl::StartsWith(message, kPhpFeaturePrefix)) return m.Unsupported(message);
  return m.Unsupported(
      absl::StrCat(kPhpFeaturePrefix, "coercions and errors (today: ", message, ")"));
}

bool CheckDiagnosticFormat(Machine& m) {
  return GetPhpYear(m) != 2014 ||
         m.Unsupported(absl::StrCat(kPhpFeaturePrefix, "diagnostics of 2014"));
}

}  // namespace hhfuzz::eval
