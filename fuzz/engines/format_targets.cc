// The targets for the two readers, each with the verifier behind it.

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/binary/layout.h"
#include "bytecode/formats.h"
#include "bytecode/round_trip.h"
#include "fuzz/engines/fuzz_target.h"

namespace hhfuzz {
namespace {

std::optional<Finding> CheckFile(absl::string_view bytes) {
  constexpr absl::string_view kOrigin = "an engine's input, as a file";
  const absl::StatusOr<Program> program = LoadProgram("input", bytes);
  if (!program.ok()) {
    const absl::Status& error = program.status();
    if (absl::IsInvalidArgument(error) && absl::StartsWith(error.message(), "input:")) {
      return std::nullopt;
    }
    return Finding{.signature = {.kind = SignatureKind::kReader, .detail = "unplaced-error"},
                   .explanation = absl::StrCat("The error names no location: ", error.ToString()),
                   .origin = std::string(kOrigin)};
  }
  for (const Form form : {Form::kBinary, Form::kText}) {
    const absl::Status status = RoundTrip(*program, form).status();
    if (status.ok()) continue;
    Finding finding = {.signature = {.kind = SignatureKind::kRoundTrip,
                                     .detail = form == Form::kText ? "text" : "binary"},
                       .explanation = std::string(status.message()),
                       .origin = std::string(kOrigin)};
    finding.SetProgram(*program);
    return finding;
  }
  return std::nullopt;
}

class ReaderTarget final : public FuzzTarget {
 public:
  std::optional<Finding> Check(absl::string_view input) override {
    return IsBinaryProgram(input) ? std::nullopt : CheckFile(input);
  }
};

class DecoderTarget final : public FuzzTarget {
 public:
  std::optional<Finding> Check(absl::string_view input) override {
    return IsBinaryProgram(input) ? CheckFile(input)
                                  : CheckFile(absl::StrCat(binary::kMagic, input));
  }
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeReaderTarget(const CheckOptions& /*options*/) {
  return std::make_unique<ReaderTarget>();
}

std::unique_ptr<FuzzTarget> MakeDecoderTarget(const CheckOptions& /*options*/) {
  return std::make_unique<DecoderTarget>();
}

}  // namespace hhfuzz
