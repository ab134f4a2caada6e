#include "oracle/findings/signature.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/hash.h"

namespace hhfuzz {
namespace {

// The fields that follow the prefix.
enum class Fields : uint8_t { kDetail, kOrigin, kOriginAndDetail, kDetailAndOrigin };

struct Spelling {
  SignatureKind kind;
  absl::string_view prefix;
  Fields fields = Fields::kDetail;
};

constexpr Spelling kSpellings[] = {
    {SignatureKind::kCrash, "crash", Fields::kOriginAndDetail},
    {SignatureKind::kHang, "hang", Fields::kOrigin},
    {SignatureKind::kInvalidInput, "invalid-input"},
    {SignatureKind::kCheck, "check"},
    {SignatureKind::kClaim, "claim", Fields::kDetailAndOrigin},
    {SignatureKind::kRule, "rule", Fields::kOriginAndDetail},
    {SignatureKind::kParseEmit, "parse-emit"},
    {SignatureKind::kNondeterministic, "nondeterministic"},
    {SignatureKind::kRoundTrip, "round-trip"},
    {SignatureKind::kNonMonotone, "non-monotone", Fields::kOrigin},
    {SignatureKind::kOptimizer, "optimizer"},
    {SignatureKind::kEngine, "engine", Fields::kOriginAndDetail},
    {SignatureKind::kSanitizer, "sanitizer", Fields::kDetailAndOrigin},
    {SignatureKind::kReader, "reader"},
    {SignatureKind::kLaw, "law"},
};

std::pair<std::string, std::string> SplitAtColon(absl::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits(':', 1));
}

Signature ParseFields(const Spelling& spelling, const std::string& text) {
  const auto [first, second] = SplitAtColon(text);
  // With one engine there is no origin.
  const bool lacks_origin = spelling.kind == SignatureKind::kEngine &&
                            (second.empty() || absl::StartsWith(text, kCrashDetailPrefix));
  switch (lacks_origin ? Fields::kDetail : spelling.fields) {
    case Fields::kDetail:
      return {.kind = spelling.kind, .detail = text};
    case Fields::kOrigin:
      return {.kind = spelling.kind, .origin = text};
    case Fields::kOriginAndDetail:
      return {.kind = spelling.kind, .origin = first, .detail = second};
    case Fields::kDetailAndOrigin:
      return {.kind = spelling.kind, .origin = second, .detail = first};
  }
  std::unreachable();
}

}  // namespace

Signature Signature::Parse(absl::string_view text) {
  if (text.empty()) return {};
  const auto [prefix, fields] = SplitAtColon(text);
  for (const Spelling& spelling : kSpellings) {
    if (spelling.prefix != prefix) continue;
    if (Signature parsed = ParseFields(spelling, fields); parsed.ToString() == text) return parsed;
  }
  return {.kind = SignatureKind::kOther, .detail = std::string(text)};
}

std::string Signature::ToString() const {
  const Spelling* spelling = std::ranges::find(kSpellings, kind, &Spelling::kind);
  if (spelling == std::end(kSpellings)) return detail;
  const bool is_origin_last = spelling->fields == Fields::kDetailAndOrigin;
  std::string text(spelling->prefix);
  for (const std::string* field :
       {is_origin_last ? &detail : &origin, is_origin_last ? &origin : &detail}) {
    if (!field->empty()) absl::StrAppend(&text, ":", *field);
  }
  return text;
}

absl::string_view Signature::GetKindName() const {
  const Spelling* spelling = std::ranges::find(kSpellings, kind, &Spelling::kind);
  return spelling != std::end(kSpellings) ? spelling->prefix : "other";
}

std::string Signature::GetId() const {
  const uint64_t hash = HashBytes(ToString());
  return absl::StrFormat("%08x", static_cast<uint32_t>(hash ^ (hash >> 32)));
}

bool Signature::IsTimeout() const {
  return kind == SignatureKind::kHang || (!GetCommandFlag().empty() && detail == kTimeoutDetail);
}

bool Signature::IsAbnormalExit() const {
  if (GetCommandFlag().empty()) return IsWorkerFailure();
  absl::string_view suffix = detail;
  int exit_status = 0;
  return detail == kTimeoutDetail || detail == kOutputLimitDetail ||
         absl::StartsWith(detail, kCrashDetailPrefix) ||
         (absl::ConsumePrefix(&suffix, kExitDetailPrefix) &&
          absl::SimpleAtoi(suffix.substr(0, suffix.find(':')), &exit_status));
}

Signature MakeRewriteSignature(absl::string_view evidence) {
  return {.kind = SignatureKind::kOptimizer,
          .detail = absl::StrCat(kRewriteDetailPrefix, evidence)};
}

absl::string_view Signature::GetCommandFlag() const {
  if (kind == SignatureKind::kEngine) return "--engine";
  const bool is_assertion = kind == SignatureKind::kClaim && detail == kAssertionDetail;
  return kind == SignatureKind::kOptimizer || is_assertion ? "--optimizer" : "";
}

}  // namespace hhfuzz
