#include "support/process/worker_pool.h"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <new>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "support/process/serialization.h"
#include "support/process/subprocess.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr int kWorkerPollMilliseconds = 50;
constexpr int kIdleTimeoutFactor = 5;

// A lost peer is not an error here: the next receive reports it.
void SendMessage(int socket, absl::string_view message) {
  const std::string framed = absl::StrCat(Serialize(message.size()), message);
  absl::string_view rest = framed;
  while (!rest.empty()) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

// Collects one message at a time from a socket.
class MessageBuffer {
 public:
  // Reads once. False if the peer is gone.
  bool Fill(int socket) {
    char chunk[1 << 16];
    const ssize_t received = recv(socket, chunk, sizeof chunk, 0);
    if (received > 0) bytes_.append(chunk, received);
    return received > 0 || (received < 0 && errno == EINTR);
  }

  std::optional<std::string> Take() {
    absl::string_view body = bytes_;
    size_t size = 0;
    if (!serialization::Read(body, size) || body.size() < size) return std::nullopt;
    return std::exchange(bytes_, {}).substr(sizeof size);
  }

 private:
  std::string bytes_;
};

// The payload or the error's message, and then the status code as one byte.
std::string EncodeReply(absl::StatusOr<std::string> result) {
  const auto code = static_cast<char>(result.status().code());
  return (result.ok() ? *std::move(result) : std::string(result.status().message())) + code;
}

WorkerPool::Reply DecodeReply(uint64_t item, std::string message) {
  const auto code = static_cast<absl::StatusCode>(message.back());
  message.pop_back();
  if (code != absl::StatusCode::kOk) return {.item = item, .error = absl::Status(code, message)};
  return {.item = item, .bytes = std::move(message)};
}

// Being noexcept keeps an exception from unwinding into the parent's code.
[[noreturn]] void Serve(pid_t parent, int socket, const WorkerPool::Handler& handler,
                        WorkerStatus& worker_status) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) std::_Exit(0);
  // These reach the whole process group, and it is for the parent to act on them.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  // The case reproduces a crash, and a frequent one would fill the disk with cores.
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  MessageBuffer buffer;
  while (buffer.Fill(socket)) {
    if (const auto request = buffer.Take())
      SendMessage(socket, EncodeReply(handler(*request, worker_status)));
  }
  // Exit handlers check for leaks and write coverage data.
  std::exit(0);
}

absl::Status MakeStartError() {
  return absl::UnavailableError(absl::StrCat("cannot start a worker: ", std::strerror(errno)));
}

}  // namespace

std::string WorkerFailure::ToString() const {
  return hung ? absl::StrCat("hang:", NameOf(stage))
              : absl::StrCat("crash:", NameOf(stage), ":", cause);
}

// One slot in the pool, and the process that holds it now, if any.
class WorkerPool::Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (pid_ != 0) Reap(/*force=*/busy());
    if (worker_status_ != nullptr) munmap(worker_status_, sizeof(WorkerStatus));
  }

  bool busy() const { return item_.has_value(); }
  int socket() const { return socket_; }
  Stage stage() const { return worker_status_->stage(); }

  absl::Status Submit(const Handler& handler, uint64_t item, absl::string_view request) {
    if (pid_ == 0) {
      if (absl::Status started = Start(handler); !started.ok()) return started;
    }
    item_ = item;
    worker_status_->StartItem(item);
    worker_status_->Enter(Stage::kHarness);
    SendMessage(socket_, request);
    return absl::OkStatus();
  }

  // Call when the socket is readable.
  std::optional<Reply> ReadReply() {
    if (!buffer_.Fill(socket_)) return ReapWorker(/*hung=*/false);
    std::optional<std::string> bytes = buffer_.Take();
    if (!bytes) return std::nullopt;
    return DecodeReply(*std::exchange(item_, std::nullopt), *std::move(bytes));
  }

  // Call after each wait in which the worker was silent. Only the time spent waiting counts, so a
  // campaign that is suspended and resumed reports no hang.
  std::optional<Reply> CheckHeartbeat(absl::Duration waited, absl::Duration idle_limit,
                                      absl::Duration cpu_time_limit) {
    if (const uint64_t heartbeat_count = worker_status_->heartbeat_count();
        heartbeat_count != last_heartbeat_count_) {
      last_heartbeat_count_ = heartbeat_count;
      idle_time_ = absl::ZeroDuration();
      cpu_time_at_heartbeat_ = GetCpuTime();
      return std::nullopt;
    }
    idle_time_ += waited;
    if (idle_time_ < idle_limit && GetCpuTime() - cpu_time_at_heartbeat_ < cpu_time_limit) {
      return std::nullopt;
    }
    return ReapWorker(/*hung=*/true);
  }

  void RequestStop() {
    if (worker_status_ != nullptr) worker_status_->RequestStop();
  }

 private:
  absl::Status Start(const Handler& handler) {
    if (worker_status_ == nullptr) {
      void* page = mmap(nullptr, sizeof(WorkerStatus), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
      if (page == MAP_FAILED) return MakeStartError();
      worker_status_ = new (page) WorkerStatus;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return MakeStartError();
    std::fflush(nullptr);  // Or the child would write the buffered text again.
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) Serve(parent, ends[1], handler, *worker_status_);
    absl::Status status = child < 0 ? MakeStartError() : absl::OkStatus();
    close(ends[1]);
    if (!status.ok()) {
      close(ends[0]);
      return status;
    }
    pid_ = child;
    socket_ = ends[0];
    return status;
  }

  absl::Duration GetCpuTime() const {
    clockid_t clock = 0;
    timespec time = {};
    if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
    return absl::DurationFromTimespec(time);
  }

  int Reap(bool force) {
    if (force) kill(pid_, SIGKILL);
    // Closing would not do: later workers have inherited this end.
    shutdown(socket_, SHUT_RDWR);
    close(std::exchange(socket_, -1));
    int status = 0;
    while (waitpid(pid_, &status, WUNTRACED) < 0 ? errno == EINTR : WIFSTOPPED(status)) {
      kill(pid_, SIGCONT);
    }
    pid_ = 0;
    buffer_ = {};
    return status;
  }

  Reply ReapWorker(bool hung) {
    const int status = Reap(/*force=*/hung);
    return {.item = *std::exchange(item_, std::nullopt),
            .failure = WorkerFailure{.hung = hung,
                                     .cause = hung ? "" : DescribeExit(status),
                                     .stage = worker_status_->stage(),
                                     .item = worker_status_->item()}};
  }

  pid_t pid_ = 0;
  int socket_ = -1;
  WorkerStatus* worker_status_ = nullptr;
  MessageBuffer buffer_;
  std::optional<uint64_t> item_;  // Of the request that it is working on.

  uint64_t last_heartbeat_count_ = 0;
  absl::Duration idle_time_;
  absl::Duration cpu_time_at_heartbeat_;
};

WorkerPool::WorkerPool(const WorkerOptions& options, Handler handler)
    : options_(options), handler_(std::move(handler)), workers_(options.jobs) {
  for (auto& worker : workers_) worker = std::make_unique<Worker>();
}

WorkerPool::~WorkerPool() = default;

bool WorkerPool::has_idle_worker() const {
  return std::ranges::any_of(workers_, [](auto& w) { return !w->busy(); });
}

bool WorkerPool::has_busy_worker() const {
  return std::ranges::any_of(workers_, [](auto& w) { return w->busy(); });
}

absl::Status WorkerPool::Submit(uint64_t item, absl::string_view request) {
  for (auto& worker : workers_) {
    if (!worker->busy()) return worker->Submit(handler_, item, request);
  }
  return absl::FailedPreconditionError("no worker is idle");
}

std::optional<WorkerPool::Reply> WorkerPool::Wait() {
  if (options_.on_wait) options_.on_wait();
  std::vector<pollfd> sockets;
  sockets.reserve(workers_.size());
  for (auto& worker : workers_) {
    sockets.push_back({.fd = worker->busy() ? worker->socket() : -1, .events = POLLIN});
  }
  const absl::Time start = absl::Now();
  if (poll(sockets.data(), sockets.size(), kWorkerPollMilliseconds) < 0) return std::nullopt;
  const absl::Duration waited = std::clamp(absl::Now() - start, absl::ZeroDuration(),
                                           absl::Milliseconds(kWorkerPollMilliseconds));

  const absl::Duration idle_limit =
      options_.idle_timeout.value_or(kIdleTimeoutFactor * options_.timeout);
  // Taking turns keeps a quick worker from hiding a hung one.
  for (size_t turn = 0; turn < workers_.size(); ++turn) {
    const size_t index = next_to_poll_++ % workers_.size();
    Worker& worker = *workers_[index];
    if (!worker.busy()) continue;
    auto reply = sockets[index].revents != 0
                     ? worker.ReadReply()
                     : worker.CheckHeartbeat(waited, idle_limit, GetCpuTimeLimit(worker.stage()));
    if (!reply) continue;
    if (reply->failure && reply->failure->hung) hung_stages_.insert(reply->failure->stage);
    return reply;
  }
  return std::nullopt;
}

absl::Duration WorkerPool::GetCpuTimeLimit(Stage stage) const {
  return hung_stages_.contains(stage) ? options_.repeat_timeout.value_or(options_.timeout)
                                      : options_.timeout;
}

void WorkerPool::RequestStop() {
  for (auto& worker : workers_) worker->RequestStop();
}

absl::Status RunInWorkers(
    const WorkerOptions& options, uint64_t count,
    absl::FunctionRef<absl::StatusOr<std::string>(uint64_t item, WorkerStatus&)> work,
    absl::FunctionRef<absl::Status(const WorkerPool::Reply&)> done) {
  WorkerPool pool(options, [work](absl::string_view /*request*/, WorkerStatus& worker_status) {
    return work(worker_status.item(), worker_status);
  });
  std::map<uint64_t, WorkerPool::Reply> pending;
  uint64_t submitted = 0;
  for (uint64_t finished = 0; finished < count;) {
    while (submitted < count && pool.has_idle_worker()) {
      if (absl::Status status = pool.Submit(submitted++, ""); !status.ok()) return status;
    }
    if (auto reply = pool.Wait()) pending.emplace(reply->item, *reply);
    for (; !pending.empty() && pending.begin()->first == finished; ++finished) {
      HH_RETURN_IF_ERROR(pending.begin()->second.error);
      HH_RETURN_IF_ERROR(done(pending.begin()->second));
      pending.erase(pending.begin());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<WorkerPool::Reply>> SendToWorkers(
    WorkerPool& pool, absl::Span<const std::string> requests,
    absl::FunctionRef<bool()> should_stop) {
  for (size_t item = 0; item < requests.size(); ++item) {
    if (absl::Status status = pool.Submit(item, requests[item]); !status.ok()) return status;
  }
  std::vector<WorkerPool::Reply> replies(requests.size());
  bool stopped = false;
  while (pool.has_busy_worker()) {
    stopped |= should_stop();
    if (stopped) pool.RequestStop();
    if (auto reply = pool.Wait()) replies[reply->item] = std::move(*reply);
  }
  if (stopped) return absl::CancelledError("stopped");
  for (const WorkerPool::Reply& reply : replies) HH_RETURN_IF_ERROR(reply.error);
  return replies;
}

int CountAvailableProcessors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

}  // namespace hhfuzz
