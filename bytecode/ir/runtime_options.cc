#include "bytecode/ir/runtime_options.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/hhvm_settings.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {
namespace {

using Options = RuntimeOptions;

using enum HhvmVersion;

// An option that RuntimeOptions stores, in either `level` or `flag`.
struct OptionRow {
  absl::string_view name;
  int32_t Options::* level = nullptr;
  bool Options::* flag = nullptr;
  VersionRange versions = {k4165, k2026};  // Those that have the option under `name`.
  // The name of a flag in later versions, where it is a sample rate: 0 is never, and 1 is always.
  absl::string_view sample_rate_name;

  int32_t GetValue(const Options& options) const {
    return level != nullptr ? options.*level : static_cast<int32_t>(options.*flag);
  }
};

constexpr OptionRow kOptionRows[] = {
    {"Eval.CheckPropTypeHints", &Options::check_prop_type_hints},
    {"Eval.EnforceGenericsUB", &Options::enforce_generics_ub, nullptr, {k4165, k2024}},
    {"Eval.EnforceModules", &Options::enforce_modules},
    {"Eval.ForbidDynamicCallsToFunc", &Options::forbid_dynamic_calls_to_func},
    {"Eval.ForbidDynamicCallsToClsMeth", &Options::forbid_dynamic_calls_to_cls_meth},
    {"Eval.ForbidDynamicCallsToInstMeth", &Options::forbid_dynamic_calls_to_inst_meth},
    {"Eval.ForbidDynamicConstructs", &Options::forbid_dynamic_constructs},
    {"Eval.WarnOnTooManyArguments", &Options::warn_on_too_many_arguments},
    {"Eval.ForbidDynamicCallsWithAttr", nullptr, &Options::forbid_dynamic_calls_with_attr},
    {"Eval.LogKnownMethodsAsDynamicCalls",
     nullptr,
     &Options::log_known_methods_as_dynamic_calls,
     {k4165, k2024}},
    {"Eval.ClassStringHintNotices",
     nullptr,
     &Options::class_string_hint_notices,
     {k4165, k4165},
     "Eval.ClassStringHintNoticesSampleRate"},
    {"Eval.RaiseClassConversionWarning",
     nullptr,
     &Options::raise_class_conversion_warning,
     {k4165, k4165},
     "Eval.RaiseClassConversionNoticeSampleRate"},
    {"Eval.RaiseStrToClsConversionWarning",
     nullptr,
     &Options::raise_str_to_cls_conversion_warning,
     {k4165, k4165},
     "Eval.RaiseStrToClsConversionNoticeSampleRate"},
    {"Eval.EmitClsMethPointers", nullptr, &Options::emit_cls_meth_pointers},
    {"Eval.TreatCaseTypesAsMixed", nullptr, &Options::treat_case_types_as_mixed, {k2024, k2026}},
    {"Eval.AllowMockClass", nullptr, &Options::allow_mock_class, {k2026, k2026}},
};

// An option that is supported with only one value.
struct FixedOption {
  absl::string_view name;
  int32_t value;
};

constexpr FixedOption kFixedOptions[] = {
    {"Eval.AllowHhas", 1},
    {"Eval.CheckedUnsafeCastSampleRate", 0},
    {"Eval.ClassIsStringNotices", 0},
    {"Eval.ClassNoticesSampleRate", 0},
    {"Eval.ClassPassesClassname", 1},
    {"Eval.ClassTypeLevel", 0},
    {"Eval.ClassnameNoticesSampleRate", 0},
    {"Eval.DynamicallyReferencedNoticeSampleRate", 0},
    {"Eval.EmitClassPointers", 2},
    {"Eval.EmitMethCallerFuncPointers", 0},
    {"Eval.EnableArgsInBacktraces", 0},
    {"Eval.EnableIntrinsicsExtension", 1},
    {"Eval.EnableLogBridge", 0},
    {"Eval.EnforceOverriddenReturnTypes", 0},
    {"Eval.FoldLazyClassKeys", 0},
    {"Eval.Jit", 0},
    {"Eval.LogTsameCollisions", 0},
    {"Eval.WarnOnBitwiseOpInvalidType", 0},
    {"Eval.WarnOnIncDecInvalidType", 0},
    {"Hack.Lang.CheckIntOverflow", 0},
    {"PHP7.all", 0},
};

// HHVM's test runner passes these. No value of them changes what an interpreted program does.
constexpr absl::string_view kIgnoredOptions[] = {
    "Debug.CoreDumpReport",
    "Debug.CoreDumpReportDirectory",
    "Eval.AsyncJitWorkerThreads",
    "Eval.EmbeddedDataExtractPath",
    "Eval.EnableAsyncJITProfile",
    "Eval.HHIRAlwaysInterpIgnoreHint",
    "Eval.HHIRInliningIgnoreHints",
    "Eval.InterpTailCallDispatch",
    "Eval.JitWorkerThreads",
    "Eval.JitWorkerThreadsForSerdes",
    "Eval.PerfPidMap",
    "Eval.ProfileHWEnable",
    "ResourceLimit.CoreFileSize",
};

constexpr absl::string_view kCoeffectPrefix = "Eval.CoeffectEnforcementLevels.";

std::optional<int32_t> ParseValue(absl::string_view text) {
  if (int32_t level = 0; absl::SimpleAtoi(text, &level) && level >= 0) return level;
  if (bool flag = false; absl::SimpleAtob(text, &flag)) return flag ? 1 : 0;
  return std::nullopt;
}

bool IsCoeffectName(absl::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

void SetCoeffectLevel(Options& options, absl::string_view name, int32_t level) {
  auto& levels = options.coeffect_enforcement_levels;
  auto at = std::ranges::find_if(levels, [name](const auto& entry) { return entry.first >= name; });
  if (at == levels.end() || at->first != name) at = levels.emplace(at, name, 0);
  at->second = level;
}

std::string FormatSetting(const OptionRow& row, const Options& options) {
  if (row.level != nullptr) return absl::StrCat(row.name, "=", options.*row.level);
  return absl::StrCat(row.name, options.*row.flag ? "=true" : "=false");
}

void AppendCoeffectSettings(const Options& options, std::vector<std::string>& settings) {
  for (const auto& [name, level] : options.coeffect_enforcement_levels) {
    settings.push_back(absl::StrCat(kCoeffectPrefix, name, "=", level));
  }
}

absl::Status MakeOptionError(absl::string_view name, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat("runtime option ", name, " ", problem));
}

}  // namespace

absl::Status RuntimeOptions::Set(absl::string_view setting) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(setting, absl::MaxSplits('=', 1));
  const absl::string_view name = parts.first;
  if (std::ranges::contains(kIgnoredOptions, name)) return absl::OkStatus();
  const OptionRow* row = std::ranges::find_if(kOptionRows, [name](const OptionRow& candidate) {
    return candidate.name == name || (!name.empty() && candidate.sample_rate_name == name);
  });
  const FixedOption* fixed = std::ranges::find(kFixedOptions, name, &FixedOption::name);
  absl::string_view coeffect = name;
  const bool is_coeffect =
      absl::ConsumePrefix(&coeffect, kCoeffectPrefix) && IsCoeffectName(coeffect);
  if (row == std::end(kOptionRows) && fixed == std::end(kFixedOptions) && !is_coeffect) {
    return absl::InvalidArgumentError(absl::StrCat("unknown runtime option '", name, "'"));
  }
  const std::optional<int32_t> value = ParseValue(parts.second);
  if (!value) {
    return MakeOptionError(name,
                           absl::StrCat("takes true, false or a level, not '", parts.second, "'"));
  }
  if (is_coeffect) {
    SetCoeffectLevel(*this, coeffect, *value);
  } else if (row == std::end(kOptionRows)) {
    if (*value == fixed->value) return absl::OkStatus();
    return MakeOptionError(name, absl::StrCat("is supported only with the value ", fixed->value));
  } else if (row->level != nullptr) {
    this->*row->level = *value;
  } else if (name == row->sample_rate_name && *value > 1) {
    return MakeOptionError(name, "is supported only with 0 and 1: other rates sample at random");
  } else {
    this->*row->flag = *value != 0;
  }
  return absl::OkStatus();
}

std::vector<std::string> RuntimeOptions::GetSettings(const RuntimeOptions& defaults) const {
  std::vector<std::string> settings;
  for (const OptionRow& row : kOptionRows) {
    if (row.GetValue(*this) != row.GetValue(defaults))
      settings.push_back(FormatSetting(row, *this));
  }
  AppendCoeffectSettings(*this, settings);
  return settings;
}

std::vector<std::string> GetHhvmSettings(const RuntimeOptions& options,
                                         HhvmVersion semantics_version, HhvmVersion target) {
  const Options reader_defaults = GetDefaultOptions(GetSemantics(semantics_version));
  const Options target_defaults = GetDefaultOptions(GetSemantics(target));
  std::vector<std::string> settings;
  for (const OptionRow& row : kOptionRows) {
    const int32_t value = row.GetValue(options);
    const bool is_renamed = !row.sample_rate_name.empty() && target > row.versions.last;
    const bool target_needs_it =
        (is_renamed || row.versions.contains(target)) && value != row.GetValue(target_defaults);
    if (!target_needs_it && value == row.GetValue(reader_defaults)) continue;
    settings.push_back(is_renamed ? absl::StrCat(row.sample_rate_name, "=", value)
                                  : FormatSetting(row, options));
  }
  AppendCoeffectSettings(options, settings);
  return settings;
}

}  // namespace hhfuzz
