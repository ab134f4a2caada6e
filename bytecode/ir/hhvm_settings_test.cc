#include "bytecode/ir/hhvm_settings.h"

#include "bytecode/ir/semantics.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using enum HhvmVersion;

TEST(HhvmSettings, ARenamedOptionHasTheNameOfTheTarget) {
  RuntimeOptions options;
  ASSERT_EQ(options.Set("Eval.RaiseClassConversionNoticeSampleRate=1"), absl::OkStatus());
  EXPECT_THAT(GetHhvmSettings(options, k4165, k4165),
              ElementsAre("Eval.RaiseClassConversionWarning=true"));
  options = GetDefaultOptions(kSemantics2026);
  ASSERT_EQ(options.Set("Eval.RaiseClassConversionWarning=true"), absl::OkStatus());
  EXPECT_THAT(GetHhvmSettings(options, k2026, k2026),
              ElementsAre("Eval.RaiseClassConversionNoticeSampleRate=1"));
  EXPECT_FALSE(options.Set("Eval.RaiseClassConversionNoticeSampleRate=2").ok());
}

TEST(HhvmSettings, DefaultsThatTheTargetDoesNotShareAreListed) {
  EXPECT_THAT(GetHhvmSettings(GetDefaultOptions(kSemantics2026), k2026, k2026), IsEmpty());
  EXPECT_THAT(GetHhvmSettings({}, k4165, k2026),
              ElementsAre("Eval.CheckPropTypeHints=1", "Eval.ForbidDynamicCallsToFunc=0"));
}

TEST(HhvmSettings, OptionsOfTheTestRunnerChangeNothing) {
  RuntimeOptions options;
  for (const char* setting :
       {"PHP7.all=false", "Eval.EnableLogBridge=false", "Eval.InterpTailCallDispatch=alternate"}) {
    EXPECT_EQ(options.Set(setting), absl::OkStatus());
  }
  EXPECT_EQ(options, RuntimeOptions());
  EXPECT_FALSE(options.Set("PHP7.all=true").ok());
  EXPECT_FALSE(options.Set("=1").ok());
}

}  // namespace
}  // namespace hhfuzz
