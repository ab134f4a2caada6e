#include "triage/sanitizer_log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

namespace hhfuzz {
namespace {

TEST(SanitizerLogTest, SignsByKindAndLocation) {
  const std::pair<const char*, const char*> cases[] = {
      {"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60\r\n"
       "    #0 0x4f in __asan_memcpy (/out/target+0x4f)\r\n"
       "    #1 0x5a in hhfuzz::opt::(anonymous namespace)::Fold(int) /src/fold.cc:9:3\r\n"
       "SUMMARY: AddressSanitizer: heap-use-after-free (/out/target+0x4f) in __asan_memcpy\r\n",
       "sanitizer:heap-use-after-free:opt::Fold"},
      {"/src/add.cc:4:9: runtime error: signed integer overflow\n"
       "SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior /src/add.cc:4:9 in",
       "sanitizer:undefined-behavior:add.cc"},
      {"SUMMARY: AddressSanitizer: 24 byte(s) leaked in 1 allocation(s).\n", "sanitizer:leak"},
  };
  for (const auto& [log, signature] : cases) {
    EXPECT_EQ(ParseSanitizerLog(log).value_or(SanitizerLog()).signature.ToString(), signature);
  }
  EXPECT_FALSE(ParseSanitizerLog("SUMMARY: libFuzzer: deadly signal\n"));
  EXPECT_FALSE(ParseSanitizerLog(""));
}

}  // namespace
}  // namespace hhfuzz
