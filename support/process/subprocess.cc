// A command's processes can leave its group, as `timeout` and daemons do, so killing the group is
// not enough. A subreaper stands between the caller and the command. It inherits the command's
// orphans, and kills them all when the command ends, the caller asks, or the caller dies.

#include "support/process/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "support/process/serialization.h"

namespace hhfuzz {
namespace {

constexpr int kPipePollMilliseconds = 50;

enum Stream : uint8_t { kOutput, kErrors, kReport, kStreamCount };

struct SubreaperReport {
  int start_error = 0;
  int wait_status = 0;
};

class Pipe {
 public:
  Pipe() = default;
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    CloseReader();
    CloseWriter();
  }

  bool Open() { return pipe2(ends_, O_CLOEXEC) == 0; }
  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void CloseReader() { Close(ends_[0]); }
  void CloseWriter() { Close(ends_[1]); }

  void ReadInto(std::string& bytes) {
    char chunk[1 << 16];
    const ssize_t size = read(reader(), chunk, sizeof chunk);
    if (size > 0) bytes.append(chunk, size);
    if (size == 0 || (size < 0 && errno != EINTR)) CloseReader();
  }

 private:
  static void Close(int& end) {
    if (end >= 0) close(std::exchange(end, -1));
  }

  int ends_[2] = {-1, -1};
};
using Pipes = std::array<Pipe, kStreamCount>;

sigset_t GetSubreaperSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGTERM);
  return signals;
}

// Returns 0 or the number of an error.
int Spawn(const Subprocess& command, const Pipes& pipes, pid_t& child) {
  if (!command.directory.empty() && chdir(command.directory.c_str()) != 0) return errno;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, pipes[kOutput].writer(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, pipes[kErrors].writer(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // A worker ignores some signals, and the subreaper blocks others.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::vector<char*> argv;
  argv.reserve(command.arguments.size() + 1);
  for (const std::string& word : command.arguments) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return posix_spawnp(&child, argv[0], &files, &attributes, argv.data(), environ);
}

// Returns early if the subreaper is asked to stop. Leaves the child for KillDescendants() to reap.
void WaitForExit(pid_t child) {
  const sigset_t signals = GetSubreaperSignals();
  siginfo_t ended = {};
  while (ended.si_pid == 0 && sigwaitinfo(&signals, nullptr) != SIGTERM) {
    waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
  }
}

// The children of each process killed become the subreaper's own, and go in the next round.
int KillDescendants(pid_t child) {
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  int wait_status = 0;
  waitpid(child, &wait_status, 0);
  for (bool found = true; found;) {
    found = false;
    std::FILE* list = std::fopen("/proc/thread-self/children", "re");
    if (list == nullptr) break;
    for (char word[16]; std::fscanf(list, "%15s", word) == 1;) {
      const auto orphan = static_cast<pid_t>(std::strtol(word, nullptr, 10));
      if (orphan > 0 && kill(orphan, SIGKILL) == 0) found |= waitpid(orphan, nullptr, 0) > 0;
    }
    std::fclose(list);
  }
  return wait_status;
}

[[noreturn]] void RunSubreaper(const Subprocess& command, const Pipes& pipes,
                               pid_t caller) noexcept {
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != caller) std::_Exit(0);
  pid_t child = 0;
  SubreaperReport report{.start_error = Spawn(command, pipes, child)};
  if (report.start_error == 0) {
    WaitForExit(child);
    report.wait_status = KillDescendants(child);
  }
  std::_Exit(write(pipes[kReport].writer(), &report, sizeof report) < 0 ? 1 : 0);
}

// The subreaper's signals are blocked from its birth, so that none is lost.
pid_t StartSubreaper(const Subprocess& command, Pipes& pipes) {
  for (Pipe& pipe : pipes) {
    if (!pipe.Open()) return -1;
  }
  const sigset_t signals = GetSubreaperSignals();
  sigset_t old_mask;
  sigprocmask(SIG_BLOCK, &signals, &old_mask);
  const pid_t caller = getpid();
  const pid_t subreaper = fork();
  if (subreaper == 0) RunSubreaper(command, pipes, caller);
  sigprocmask(SIG_SETMASK, &old_mask, nullptr);
  for (Pipe& pipe : pipes) pipe.CloseWriter();
  return subreaper;
}

using Streams = std::array<std::string, kStreamCount>;

// Reads until the subreaper has gone and the streams are empty, or a limit or a stop request ends
// that.
std::optional<SubprocessResult> ReadStreams(const Subprocess& command, Pipes& pipes,
                                            Streams& streams) {
  using End = SubprocessResult::End;
  const absl::Time deadline = absl::Now() + command.timeout;
  while (true) {
    std::array<pollfd, kStreamCount> watched;
    for (size_t i = 0; i < kStreamCount; ++i) watched[i] = {pipes[i].reader(), POLLIN, 0};
    const bool has_ended = pipes[kReport].reader() < 0;
    const int ready = poll(watched.data(), watched.size(), has_ended ? 0 : kPipePollMilliseconds);
    if (has_ended && ready == 0) return std::nullopt;
    for (size_t i = 0; i < kStreamCount; ++i) {
      if (watched[i].revents != 0) pipes[i].ReadInto(streams[i]);
      if (i == kReport || streams[i].size() <= command.max_output_bytes) continue;
      streams[i].resize(command.max_output_bytes);
      return SubprocessResult{.end = End::kTooMuchOutput, .cause = "endless-output"};
    }
    if (!streams[kReport].empty()) continue;
    if (absl::Now() > deadline) return SubprocessResult{.end = End::kTimedOut, .cause = "timeout"};
    if (command.should_stop && command.should_stop()) {
      return SubprocessResult{.end = End::kStopped, .cause = "stopped"};
    }
  }
}

SubprocessResult DecodeWaitStatus(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    return {.end = SubprocessResult::End::kKilled, .cause = DescribeExit(wait_status)};
  }
  return {.exit_status = WEXITSTATUS(wait_status), .cause = DescribeExit(wait_status)};
}

}  // namespace

absl::StatusOr<SubprocessResult> RunSubprocess(const Subprocess& command) {
  if (command.arguments.empty()) return absl::InvalidArgumentError("the command is empty");
  const auto make_start_error = [&command](int error) {
    return absl::UnavailableError(
        absl::StrCat("cannot start ", command.arguments[0], ": ", std::strerror(error)));
  };
  Pipes pipes;
  const pid_t subreaper = StartSubreaper(command, pipes);
  if (subreaper < 0) return make_start_error(errno);

  Streams streams;
  const std::optional<SubprocessResult> interruption = ReadStreams(command, pipes, streams);
  kill(subreaper, SIGTERM);
  SubreaperReport report;
  while (waitpid(subreaper, &report.wait_status, 0) < 0 && errno == EINTR) {
  }
  // With no report, the command has killed its subreaper, and counts as having died the same way.
  report = Deserialize<SubreaperReport>(streams[kReport]).value_or(report);
  if (report.start_error != 0) return make_start_error(report.start_error);

  SubprocessResult result = interruption.value_or(DecodeWaitStatus(report.wait_status));
  result.output = std::move(streams[kOutput]);
  result.errors = std::move(streams[kErrors]);
  return result;
}

std::string DescribeExit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return absl::StrCat("exit-", WEXITSTATUS(wait_status));
  constexpr std::pair<int, const char*> kNames[] = {
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},  {SIGILL, "SIGILL"},
      {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"}, {SIGTRAP, "SIGTRAP"}};
  for (const auto& [number, name] : kNames) {
    if (number == WTERMSIG(wait_status)) return name;
  }
  return absl::StrCat("signal-", WTERMSIG(wait_status));
}

}  // namespace hhfuzz
