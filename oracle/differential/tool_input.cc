#include "oracle/differential/tool_input.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/analysis/func_list.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/dialects/features.h"
#include "bytecode/text/locations.h"
#include "bytecode/verifier/verifier.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// An external tool has the semantics of its dialect, whatever those of `program` are. The copy
// keeps the options that differ from their defaults.
Program CopyWithSemantics(const Program& program, const Semantics& semantics) {
  Program copy = program;
  copy.SetSemantics(semantics);
  for (const std::string& setting : program.GetOptionSettings()) {
    copy.options.Set(setting).IgnoreError();
  }
  return copy;
}

// HHVM reports line 0 as -1, which the evaluator does not.
void ReplaceUnknownLines(Program& program) {
  for (Func* func : ListFuncs(program)) {
    for (Instr& instr : func->code) instr.set_line(std::max(instr.line(), 1));
  }
}

absl::StatusOr<std::vector<std::string>> PrintListings(const Program& program,
                                                       const BackendCapabilities& capabilities) {
  if (capabilities.links_batch) return PrintUnitsAs(program, capabilities.dialect);
  HH_VALUE_OR_RETURN(listing, PrintProgramAs(program, capabilities.dialect));
  return std::vector{std::move(listing)};
}

absl::Status ReadBack(absl::Span<const std::string> listings, Dialect dialect, Program& reference) {
  for (const std::string& listing : listings) {
    HH_RETURN_IF_ERROR(ReadListing("{in}", listing, dialect, reference));
  }
  const std::optional<VerifyError> error = Verify(reference);
  return error ? absl::InvalidArgumentError(DescribeVerifyError(reference, *error))
               : absl::OkStatus();
}

}  // namespace

ToolInput ConvertForTool(const Program& program, const BackendCapabilities& capabilities) {
  const Dialect dialect = capabilities.dialect;
  Program adapted = CopyWithSemantics(program, text::GetToolSemantics(dialect));
  if (capabilities.runs_natively) ReplaceUnknownLines(adapted);
  // Decoding verifies the copy, and gives it a pool of its own.
  const absl::StatusOr<Program> copy = LoadProgram("", EncodeProgram(adapted));
  const auto listings = copy.ok() ? PrintListings(*copy, capabilities) : copy.status();
  if (!listings.ok()) {
    return {.inconclusive_reason = absl::StrCat("no-", text::NameOf(dialect), "-form")};
  }
  ToolInput input = {.program = *copy, .reference = {.pool = copy->pool}};
  if (const absl::Status status = ReadBack(*listings, dialect, input.reference); !status.ok()) {
    return {.violation = Violation{.signature = {.kind = SignatureKind::kRoundTrip,
                                                 .detail = std::string(text::NameOf(dialect))},
                                   .explanation = std::string(status.message())}};
  }
  // Such a backend reports source sites, which must be those of the reference.
  if (capabilities.links_batch) input.program = input.reference;
  return input;
}

}  // namespace hhfuzz
