// A library that is preloaded into HHVM, so that a crash of HHBBC costs one program and not the
// whole invocation. protocol.h has its interface.
//
// In each stage, HHBBC's threads take the next function or unit from a shared counter. When such a
// thread crashes, a forked copy of the process writes HHVM's crash report, and a new thread runs
// the same start routine, which goes on with the next item. A thread that takes too long is
// treated as if it had aborted.
//
// It depends only on the C library, since HHVM may have another C++ library.

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "oracle/backends/hhbbc/preload/protocol.h"

namespace hhfuzz {
namespace {

constexpr int kCrashSignals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
constexpr int kMaxFrames = 11;
// The forked copy may wait for a lock that another thread held.
constexpr unsigned kReportTimeoutSeconds = 20;
constexpr unsigned kIdleSeconds = 5;

using ThreadName = std::array<char, 16>;

struct ThreadStart {
  void* (*routine)(void*);
  void* argument;
};

// A signal handler has no other way to reach its state.
struct sigaction displaced_actions[NSIG];
pthread_once_t watchdog_started = PTHREAD_ONCE_INIT;
[[gnu::tls_model("initial-exec")]] thread_local ThreadStart current_start;
[[gnu::tls_model("initial-exec")]] thread_local ThreadName initial_name;

// A thread of HHVM's executor names itself. Its routine is no loop over a counter, and cannot run
// twice.
bool IsRestartable() {
  ThreadName name{};
  prctl(PR_GET_NAME, name.data());
  return current_start.routine != nullptr && name == initial_name;
}

void RaiseWithDisplacedHandler(int signal) {
  sigaction(signal, &displaced_actions[signal], nullptr);
  raise(signal);
}

// Equal for equal call stacks, wherever their libraries are loaded.
uint64_t HashCallStack() {
  constexpr uint64_t kPrime = 0x100000001b3;
  void* frames[kMaxFrames];
  uint64_t hash = 0;
  for (int i = 0, count = backtrace(frames, kMaxFrames); i < count; ++i) {
    Dl_info library{};
    dladdr(frames[i], &library);
    hash = (hash ^ (reinterpret_cast<uintptr_t>(frames[i]) -
                    reinterpret_cast<uintptr_t>(library.dli_fbase))) *
           kPrime;
  }
  return hash;
}

// The other threads may wait for a lock or for work that a crashed thread took.
void* KillProcessWhenIdle(void* /*unused*/) {
  constexpr clock_t kIdleTicks = CLOCKS_PER_SEC / 100;
  for (clock_t earlier = -kIdleTicks; clock() - earlier >= kIdleTicks;) {
    earlier = clock();
    sleep(kIdleSeconds);
  }
  raise(SIGKILL);
  return nullptr;
}

// Returns only if no thread can be created. `signal` is 0 for an exit.
void ReplaceCurrentThread(int signal) {
  dprintf(STDERR_FILENO, "\n%s%d %lx\n", kCrashMarker, signal, HashCallStack());
  pthread_once(&watchdog_started, [] {
    pthread_t watchdog{};
    pthread_create(&watchdog, nullptr, KillProcessWhenIdle, nullptr);
  });
  pthread_t successor{};
  if (pthread_create(&successor, nullptr, current_start.routine, current_start.argument) != 0)
    return;
  pthread_join(successor, nullptr);
  // pthread_exit() would unwind the stack, and destroy the routine's argument again.
  syscall(SYS_exit, 0);
}

void HandleCrash(int signal) {
  if (!IsRestartable()) return RaiseWithDisplacedHandler(signal);
  const pid_t copy = fork();
  if (copy == 0) {
    current_start = {};
    alarm(kReportTimeoutSeconds);
    RaiseWithDisplacedHandler(signal);
    _exit(EXIT_FAILURE);
  }
  waitpid(copy, nullptr, 0);
  ReplaceCurrentThread(signal);
  RaiseWithDisplacedHandler(signal);
}

// The report names the function on which the thread is working, which is then tried alone.
void HandleTimeout(int /*signal*/) {
  if (IsRestartable()) HandleCrash(SIGABRT);
}

void LimitThreadCpuTime() {
  const char* seconds = getenv(kThreadSecondsVariable);
  if (seconds == nullptr) return;
  std::signal(SIGXCPU, HandleTimeout);
  sigset_t signals;  // A successor inherits the mask of that handler.
  sigemptyset(&signals);
  sigaddset(&signals, SIGXCPU);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGXCPU;
  event._sigev_un._tid = gettid();
  timer_t timer{};
  itimerspec limit{};
  limit.it_value.tv_sec = atoi(seconds);
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0)
    timer_settime(timer, 0, &limit, nullptr);
}

// HHVM installs its own handlers after this library has been loaded.
void DisplaceCrashHandlers() {
  for (const int signal : kCrashSignals) {
    struct sigaction ours{};
    ours.sa_handler = HandleCrash;
    ours.sa_flags = SA_NODEFER;
    struct sigaction previous{};
    sigaction(signal, &ours, &previous);
    if (previous.sa_handler != HandleCrash) displaced_actions[signal] = previous;
  }
}

// The stack is never freed. It holds the thread-local variables, which HHVM's global lists still
// point to after a crash.
bool AllocateStack(pthread_attr_t& attributes) {
  size_t size = 0;
  if (pthread_getattr_default_np(&attributes) != 0) return false;
  pthread_attr_getstacksize(&attributes, &size);
  void* stack = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  return stack != MAP_FAILED && mprotect(stack, getpagesize(), PROT_NONE) == 0 &&
         pthread_attr_setstack(&attributes, stack, size) == 0;
}

void* RunThread(void* start) {
  current_start = *static_cast<ThreadStart*>(start);
  free(start);
  prctl(PR_GET_NAME, initial_name.data());
  LimitThreadCpuTime();
  return current_start.routine(current_start.argument);
}

}  // namespace
}  // namespace hhfuzz

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*routine)(void*), void* argument) noexcept {
  const auto create =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  // HHBBC's threads have the default attributes.
  pthread_attr_t own_stack;
  if (attributes != nullptr || !hhfuzz::AllocateStack(own_stack))
    return create(thread, attributes, routine, argument);
  hhfuzz::DisplaceCrashHandlers();
  auto* start = static_cast<hhfuzz::ThreadStart*>(malloc(sizeof(hhfuzz::ThreadStart)));
  *start = {routine, argument};
  return create(thread, &own_stack, hhfuzz::RunThread, start);
}

// HHBBC calls this for a unit that does not verify.
extern "C" void _Exit(int status) noexcept {
  if (status != 0 && hhfuzz::IsRestartable()) hhfuzz::ReplaceCurrentThread(0);
  _exit(status);
}
