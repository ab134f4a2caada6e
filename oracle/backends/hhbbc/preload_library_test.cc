#include "oracle/backends/hhbbc/preload_library.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "absl/base/config.h"
#include "oracle/backends/hhbbc/crash_reports.h"
#include "support/files.h"

namespace hhfuzz {
namespace {

// A loop as HHBBC's, which the next test runs in a process of its own.
TEST(PreloadLibraryTest, DISABLED_CrashingLoop) {
  std::atomic<int> next_item = 0;
  std::thread([&next_item] {
    for (int item = next_item++; item < 7; item = next_item++) {
      std::fprintf(stderr, "item %d\n", item);
      if (item == 1 || item == 2) std::abort();
      if (item == 3) std::_Exit(1);
      if (item == 4) std::raise(SIGSEGV);
      while (item == 5) next_item.fetch_add(0);
    }
  }).join();
}

TEST(PreloadLibraryTest, TheLoopGoesOnAfterEachCrash) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  GTEST_SKIP() << "AddressSanitizer must be the first library, and intercepts pthread_create";
#endif
  const TemporaryDirectory directory = TemporaryDirectory::Create().value();
  ASSERT_TRUE(WriteFileAtomically(directory.path() + "/preload.so", GetPreloadLibrary()).ok());
  const SubprocessResult child =
      RunSubprocess(
          {.arguments =
               {"sh", "-c",
                R"(ulimit -c 0; HHFUZZ_THREAD_SECONDS=1 LD_PRELOAD=./preload.so exec "$0" "$@")",
                std::filesystem::read_symlink("/proc/self/exe"), "--gtest_also_run_disabled_tests",
                "--gtest_filter=*CrashingLoop"},
           .directory = directory.path()})
          .value();
  EXPECT_TRUE(child.succeeded()) << child.cause;
  EXPECT_THAT(child.errors, testing::EndsWith("item 6\n"));
  const std::vector<SurvivedCrash> crashes = ListSurvivedCrashes(child.errors);
  ASSERT_EQ(crashes.size(), 5U);
  EXPECT_THAT(crashes[1].report, testing::StartsWith("item 2\n"));
  EXPECT_EQ(crashes[0].stack_key, crashes[1].stack_key);
  EXPECT_NE(crashes[1].stack_key, crashes[3].stack_key);
}

}  // namespace
}  // namespace hhfuzz
