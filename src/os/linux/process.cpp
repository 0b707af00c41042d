#include "os/process.hpp"

#include <array>
#include <atomic>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "os/linux/process_tree.hpp"
#include "os/linux/supervisor.hpp"
#include "os/signals.hpp"

namespace tonnage::os {
namespace {

// Leaves time for ShutdownGrace.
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

  // Negative, which poll() ignores, once the end was reached.
  [[nodiscard]] int reader() const { return ends_[0]; }
  [[nodiscard]] int writer() const { return ends_[1]; }
  void close_reader() { close(ends_[0]); }
  void close_writer() { close(ends_[1]); }

  // Empty at the end.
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
    end(Ending::signalled, SIGKILL);  // nothing was reported only if the supervisor itself was killed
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
      // A process outside the tree may have been handed a pipe, so its end is not waited for.
      const bool is_last_look = all_exited_;
      if (!forward_once() && is_last_look) return;
    }
  }

  // Returns false when nothing came for a moment.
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
    last_output_ = Seconds::max();  // a command that waits for our reader is not silent
    try {
      on_output_(stream, text_of(output));
    } catch (const ReaderLeft&) {
      pipe.close_reader();
    } catch (...) {
      handler_failure_ = std::current_exception();
      handler_failed_ = true;
    }
    last_output_ = clock_.elapsed();
  }

  // The first ending counts: a command that we stop goes on to report our own signal.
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
      end(Ending::fell_silent);
  }

  void stop_descendants() {
    const Seconds since_end = clock_.elapsed() - outcome_.wall_time;
    // Most commands leave nothing behind, and the supervisor is about to say so.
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
    outcome_.peak_memory = descendants_memory(supervisor_, outcome_.peak_memory);
    // Sampling may take about 2% of a core from the command that is being timed.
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
