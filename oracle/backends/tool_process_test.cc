#include "oracle/backends/tool_process.h"

#include <gtest/gtest.h>

#include <utility>

namespace hhfuzz {
namespace {

TEST(CrashEvidenceTest, NamesTheCauseAndNothingOfTheProgramOrTheMachine) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nAssertion failure: /a/b/dce.cpp:12: void f(int) [T = U]: assertion `x.size() == 2' "
       "failed.\n",
       "dce.cpp:x.size()==2"},
      {"opt: lib/GVN.cpp:99: bool g(): Assertion `p && \"# none\"' failed.\n",
       "GVN.cpp:p&&\"none\""},
      {"assertion failed at async.cc:10\n", "assertion-failed-at-async.cc"},
      {"thread 'main' panicked at src/fold.rs:3:7:\nindex 5 is out of bounds\n",
       "thread-panicked-at-fold.rs"},
      {"Traceback (most recent call last):\n  File \"/t.py\", line 3\n    raise_error()\nKeyError: "
       "'f7'\n",
       "KeyError"},
      {"ERROR: AddressSanitizer: SEGV\n    #0 0x4f in __asan_memcpy\n    #1 0x5a in ns::Fold(int) "
       "a.cc:1\n"
       "    #2 0x6b in Run\n    #3 0x7c in Pass\n    #4 0x8d in main\n",
       "Fold,Run,Pass"},
      {"rewrote 3 functions\n\xff\n", ""},
  };
  for (const auto& [messages, evidence] : cases)
    EXPECT_EQ(ExtractCrashEvidence(messages), evidence);
}

}  // namespace
}  // namespace hhfuzz
