#include "os/process.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <map>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "os/directory.hpp"
#include "os/linux/proc.hpp"
#include "os/signals.hpp"

namespace tonnage::os {
namespace {

// A small supervisor process stands between tonnage and each command. It adopts the command's orphans, so
// every descendant stays below it in the process tree, even one that leaves the process group. It exits when
// the last of them has, and its resource usage is then theirs.
//
// Everything after a fork() here runs in a copy of a threaded program, so it may not allocate or lock.

// The supervisor writes this once, when the command itself ends or fails to start.
struct EndReport {
  Ending ending;
  int code;
};

// These are the write ends of the pipes.
struct SupervisorPipes {
  int out;
  int err;
  int report;
};

constexpr int report_descriptor = 3;
constexpr int parent_died_signal = SIGUSR1;

// Builds the null-terminated array that exec takes.
std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void report(Ending ending, int code) {
  const EndReport message{ending, code};
  // The write fails only when tonnage has already exited.
  [[maybe_unused]] const ssize_t written = ::write(report_descriptor, &message, sizeof message);
}

// Closes every other descriptor, so that the command does not keep other threads' locks and pipes open.
void redirect_descriptors(const SupervisorPipes& pipes, bool inherit_input) {
  if (!inherit_input) ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::dup2(pipes.out, STDOUT_FILENO);
  ::dup2(pipes.err, STDERR_FILENO);
  ::dup2(pipes.report, report_descriptor);
  ::fcntl(report_descriptor, F_SETFD, FD_CLOEXEC);
  ::closefrom(report_descriptor + 1);
}

[[noreturn]] void exec_command(const char* program, const char* directory, char** arguments,
                               char** variables) {
  // A new session is also a new group, and lets the command read an inherited terminal from outside
  // the foreground without being stopped.
  ::setsid();
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::chdir(directory) == 0) ::execvpe(program, arguments, variables);
  report(Ending::not_started, errno);
  ::_exit(EXIT_FAILURE);
}

// Every signal is blocked, so one that comes between two waits is kept for the next.
[[noreturn]] void reap_descendants(pid_t command) {
  sigset_t awaited;
  ::sigemptyset(&awaited);
  ::sigaddset(&awaited, SIGCHLD);
  ::sigaddset(&awaited, parent_died_signal);
  for (pid_t ended = 0; ended >= 0;) {
    if (::sigwaitinfo(&awaited, nullptr) == parent_died_signal) ::kill(-command, SIGKILL);
    for (int status = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != command) continue;
      if (WIFEXITED(status)) report(Ending::exited, WEXITSTATUS(status));
      if (WIFSIGNALED(status)) report(Ending::signalled, WTERMSIG(status));
    }
  }
  ::_exit(EXIT_SUCCESS);
}

// Returns the supervisor's process id. If the calling thread dies, the command's group is killed.
pid_t start_supervised(const Path& program, const Command& command, const SupervisorPipes& pipes) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  variables.reserve(command.environment.size());
  for (const auto& [name, value] : command.environment)
    variables.push_back(fmt::format("{}={}", name, value));
  std::vector<char*> argument_pointers = pointers_to(arguments);
  std::vector<char*> variable_pointers = pointers_to(variables);

  const pid_t supervisor = ::fork();
  if (supervisor < 0) throw system_error("start", program);
  if (supervisor > 0) return supervisor;

  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  // In its own group, the supervisor survives a SIGKILL to tonnage's group and can then kill the command.
  ::setpgid(0, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, parent_died_signal);
  redirect_descriptors(pipes, command.inherit_input);
  const pid_t child = ::fork();
  if (child == 0) {
    exec_command(program.c_str(), command.directory.c_str(), argument_pointers.data(),
                 variable_pointers.data());
  }
  if (child > 0) reap_descendants(child);
  report(Ending::not_started, errno);
  ::_exit(EXIT_FAILURE);
}

struct Process {
  pid_t id;
  std::uint64_t resident_bytes;
};

// Parents come before their children.
std::vector<Process> descendants(pid_t ancestor) {
  std::multimap<pid_t, Process> children;
  for (const DirectoryEntry& entry : list_directory("/proc")) {
    const auto id = parse_unsigned(entry.name);
    if (!id) continue;
    const auto status = parse_process_status(read_kernel_file(fmt::format("/proc/{}/stat", *id)));
    if (!status) continue;
    children.emplace(status->parent,
                     Process{static_cast<pid_t>(*id), status->resident_pages * ::sysconf(_SC_PAGESIZE)});
  }
  std::vector<Process> found{{ancestor, 0}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (auto child = children.extract(found[next].id)) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

void signal_descendants(pid_t ancestor, int signal) {
  for (const Process& process : descendants(ancestor)) ::kill(process.id, signal);
}

// Returns the descendants' total memory, with shared pages counted once, or `floor` if that is more.
std::uint64_t descendants_memory(pid_t ancestor, std::uint64_t floor) {
  const std::vector<Process> processes = descendants(ancestor);
  std::uint64_t resident = 0;
  std::uint64_t largest = 0;
  for (const Process& process : processes) {
    resident += process.resident_bytes;
    largest = std::max(largest, process.resident_bytes);
  }
  floor = std::max(floor, largest);
  // Resident sizes count a shared page once per process. The exact figure makes the kernel walk the
  // page tables, which slows the command, so ask for it only when it could matter.
  if (resident <= floor + floor / 50) return floor;
  std::uint64_t proportional = 0;
  for (const Process& process : processes) {
    const std::string totals = read_kernel_file(fmt::format("/proc/{}/smaps_rollup", process.id));
    proportional += leading_number(labelled_value(totals, "Pss:")).value_or(0) * kib;
  }
  return std::max(floor, proportional);
}

// Descendants get this long to stop before they are killed. It leaves time within ShutdownGrace's 6 s.
constexpr Seconds cleanup_grace(4);
constexpr int poll_milliseconds = 20;

class Pipe {
public:
  Pipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0) throw system_error("create", "a pipe");
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends_[0]);
    close(ends_[1]);
  }

  // The descriptor is negative after the end of input, so that poll() ignores it.
  [[nodiscard]] int reader() const { return ends_[0]; }
  [[nodiscard]] int writer() const { return ends_[1]; }
  void close_reader() { close(ends_[0]); }
  void close_writer() { close(ends_[1]); }

  // Returns no bytes at the end of input.
  Bytes read(MutableBytes into) {
    const ssize_t count = ::read(ends_[0], into.data(), into.size());
    if (count <= 0) close(ends_[0]);
    return into.first(std::max<ssize_t>(count, 0));
  }

private:
  static void close(int& end) {
    if (end >= 0) ::close(std::exchange(end, -1));
  }

  std::array<int, 2> ends_{};
};

Seconds seconds_of(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

class Execution {
public:
  Execution(const Path& program, const Command& command, const OutputHandler& on_output)
      : command_(command), on_output_(on_output) {
    const int err = (command.separate_streams ? err_ : out_).writer();
    supervisor_ = start_supervised(program, command, {out_.writer(), err, report_.writer()});
    for (Pipe* pipe : {&out_, &err_, &report_}) pipe->close_writer();
  }

  Outcome finish() {
    auto forwarder = try_start_thread([this] { forward_to_the_end(); });
    // The report pipe closes when the supervisor exits, after the last descendant.
    while (report_.reader() >= 0) {
      const bool forwards_here = !forwarder && has_open_stream();
      if (forwards_here) forward_once();
      read_report(forwards_here ? 0 : poll_milliseconds);
      if (handler_failed_) end(Ending::signalled, SIGTERM);
      if (ended_) {
        stop_descendants();
      } else {
        enforce_limits();
        sample_memory();
      }
    }
    all_exited_ = true;
    rusage usage{};
    ::wait4(std::exchange(supervisor_, 0), nullptr, 0, &usage);
    if (!forwarder) forward_to_the_end();
    forwarder.reset();
    if (handler_failed_) std::rethrow_exception(handler_failure_);
    end(Ending::signalled, SIGKILL);  // takes effect only if the supervisor was killed before it reported
    outcome_.cpu_time = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    // The kernel's figure is for the largest single process, and misses no spike between samples.
    outcome_.peak_memory = std::max(outcome_.peak_memory, usage.ru_maxrss * kib);
    return outcome_;
  }

private:
  void read_report(int wait_milliseconds) {
    pollfd watched{report_.reader(), POLLIN};
    std::array<std::uint8_t, sizeof(EndReport)> message{};
    if (::poll(&watched, 1, wait_milliseconds) <= 0 || report_.read(message).empty()) return;
    const auto report = load_unaligned<EndReport>(message.data());
    end(report.ending, report.code);
  }

  [[nodiscard]] bool has_open_stream() const { return out_.reader() >= 0 || err_.reader() >= 0; }

  void forward_to_the_end() {
    while (has_open_stream() && !handler_failed_) {
      // A process outside the tree may hold a pipe open, so stop at the first pause once the tree is gone.
      const bool is_last_poll = all_exited_;
      if (!forward_once() && is_last_poll) return;
    }
  }

  // Returns false when no output arrived within the poll interval.
  bool forward_once() {
    std::array<pollfd, 2> watched{{{out_.reader(), POLLIN}, {err_.reader(), POLLIN}}};
    if (::poll(watched.data(), watched.size(), poll_milliseconds) == 0) return false;
    if (watched[0].revents != 0) forward(Stream::out, out_);
    if (watched[1].revents != 0) forward(Stream::err, err_);
    return true;
  }

  void forward(Stream stream, Pipe& pipe) {
    const Bytes output = pipe.read(block_);
    if (output.empty() || handler_failed_) return;
    last_output_ = Seconds::max();  // time spent in the handler does not count as silence
    try {
      on_output_(stream, text_of(output));
    } catch (const OutputClosed&) {
      pipe.close_reader();
    } catch (...) {
      handler_failure_ = std::current_exception();
      handler_failed_ = true;
    }
    last_output_ = clock_.elapsed();
  }

  // Only the first ending is recorded, because a command that we stop goes on to report our own signal.
  void end(Ending ending, int code = 0) {
    if (std::exchange(ended_, true)) return;
    outcome_.ending = ending;
    outcome_.code = code;
    outcome_.wall_time = clock_.elapsed();
  }

  void enforce_limits() {
    const Seconds elapsed = clock_.elapsed();
    if (interruption() != 0) end(Ending::cancelled, interruption());
    if (command_.timeout && elapsed > *command_.timeout) end(Ending::timed_out);
    if (command_.silence_timeout && elapsed - last_output_.load() > *command_.silence_timeout)
      end(Ending::silence_timed_out);
  }

  void stop_descendants() {
    const Seconds since_end = clock_.elapsed() - outcome_.wall_time;
    // Most commands leave no descendants, so give the supervisor a moment to exit before searching /proc.
    if (since_end < std::chrono::milliseconds(poll_milliseconds)) return;
    if (since_end > cleanup_grace) {
      signal_descendants(supervisor_, SIGKILL);
    } else if (!std::exchange(asked_to_stop_, true)) {
      signal_descendants(supervisor_, outcome_.ending == Ending::cancelled ? outcome_.code : SIGTERM);
    }
  }

  void sample_memory() {
    const Seconds start = clock_.elapsed();
    if (start < next_sample_) return;
    std::uint64_t before = recent_peak_;
    const std::uint64_t peak = descendants_memory(supervisor_, before);
    // After a reset, the sample may be no more than the old peak.
    recent_peak_.compare_exchange_strong(before, peak);
    outcome_.peak_memory = std::max(outcome_.peak_memory, peak);
    // Space the samples so that they take at most about 2% of a core from the command that is being timed.
    next_sample_ = start + std::clamp(50 * (clock_.elapsed() - start), Seconds(0.1), Seconds(5));
  }

  const Command& command_;
  const OutputHandler& on_output_;
  Pipe out_;
  Pipe err_;
  Pipe report_;
  std::vector<std::uint8_t> block_ = std::vector<std::uint8_t>(64 * kib);
  Stopwatch clock_;
  pid_t supervisor_ = 0;
  Outcome outcome_;
  bool ended_ = false;
  bool asked_to_stop_ = false;
  std::atomic<bool> all_exited_ = false;
  std::atomic<bool> handler_failed_ = false;
  std::exception_ptr handler_failure_;
  std::atomic<Seconds> last_output_{};
  Seconds next_sample_{0.05};
  std::atomic<std::uint64_t> own_peak_ = 0;
  std::atomic<std::uint64_t>& recent_peak_ =
      command_.recent_peak_memory != nullptr ? *command_.recent_peak_memory : own_peak_;
};

}  // namespace

Outcome run(const Command& command, const OutputHandler& on_output) {
  if (interruption() != 0) return {.ending = Ending::cancelled, .code = interruption()};
  const auto program = find_program(command.arguments.at(0), command);
  if (!program) return {.ending = Ending::not_found};
  return Execution(*program, command, on_output).finish();
}

std::optional<Path> find_program(const std::string& program, const Command& command) {
  const Path base = std::filesystem::absolute(command.directory);
  if (contains(program, '/')) {
    return ::access((base / program).c_str(), F_OK) == 0 ? std::optional(base / program) : std::nullopt;
  }
  const auto variable = command.environment.find("PATH");
  const std::string search = variable != command.environment.end() ? variable->second : "/usr/bin:/bin";
  for (const std::string_view directory : split(search, ':')) {
    const Path candidate = base / directory / program;
    if (::access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate))
      return candidate;
  }
  return std::nullopt;
}

}  // namespace tonnage::os
