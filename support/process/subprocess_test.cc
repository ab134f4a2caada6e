#include "support/process/subprocess.h"

#include <csignal>
#include <string>

#include "absl/strings/numbers.h"
#include "bytecode/program_files.h"
#include "gtest/gtest.h"
#include "support/files.h"

namespace hhfuzz {
namespace {

SubprocessResult Shell(const std::string& script, Subprocess command = {}) {
  command.arguments = {"sh", "-c", script};
  return RunSubprocess(command).value();
}

TEST(Subprocess, KeepsBothStreamsAndSaysHowItEnded) {
  const SubprocessResult result = Shell("cat; echo out; echo err >&2; exit 3");
  EXPECT_EQ(result.output, "out\n");
  EXPECT_EQ(result.errors, "err\n");
  EXPECT_EQ(result.exit_status, 3);
  EXPECT_TRUE(Shell("true").succeeded());
  EXPECT_EQ(Shell("kill -TERM 0").end, SubprocessResult::End::kKilled);
  EXPECT_EQ(Shell("sleep 1000", {.timeout = absl::Milliseconds(1)}).cause, "timeout");
  EXPECT_EQ(Shell("sleep 1000", {.should_stop = [] { return true; }}).cause, "stopped");

  const SubprocessResult endless = Shell("yes", {.max_output_bytes = 4});
  EXPECT_EQ(endless.cause, "endless-output");
  EXPECT_EQ(endless.output, "y\ny\n");
}

TEST(Subprocess, ArgumentsAreNotShellText) {
  EXPECT_EQ(RunSubprocess({.arguments = {"echo", "$(id); *"}})->output, "$(id); *\n");
  EXPECT_EQ(RunSubprocess({.arguments = {"./absent"}}).status().message(),
            "cannot start ./absent: No such file or directory");
}

TEST(Subprocess, LeavesNoProcessOrFileBehind) {
  std::string directory;
  {
    const TemporaryDirectory scratch = TemporaryDirectory::Create().value();
    directory = scratch.path();
    const SubprocessResult result =
        Shell("mkfifo id; setsid sh -c 'sleep 1000 & echo $! > id; wait' & cat id",
              {.directory = directory});
    pid_t daemon = 0;
    ASSERT_TRUE(absl::SimpleAtoi(result.output, &daemon)) << result.errors;
    EXPECT_NE(kill(daemon, 0), 0);
    EXPECT_TRUE(FileExists(directory + "/id"));
  }
  EXPECT_FALSE(FileExists(directory));
}

}  // namespace
}  // namespace hhfuzz
