#include "os/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.hpp"

namespace tonnage::os {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<int> received_signal = 0;
std::atomic<Clock::time_point> received_at;
thread_local int shutdown_grace_depth = 0;

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

void note_signal(int signal) {
  if (received_signal != 0) return;
  received_at = Clock::now();
  received_signal = signal;
}

}  // namespace

void watch_signals() {
  handle(SIGINT, note_signal);
  handle(SIGTERM, note_signal);
  // nohup asks for SIGHUP to stay ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP, note_signal);
  // Unlike SIG_IGN, an empty handler is not inherited by the commands that we run.
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, [](int) {});
  handle(SIGCHLD, SIG_DFL);
}

int interruption() {
  return received_signal;
}

void check_interruption() {
  if (received_signal == 0) return;
  if (shutdown_grace_depth == 0 || Clock::now() > received_at.load() + Seconds(6))
    throw Interrupted{received_signal};
}

void sleep_for(Seconds duration) {
  constexpr Seconds step(0.05);
  for (const Stopwatch slept; slept.elapsed() < duration;) {
    check_interruption();
    std::this_thread::sleep_for(std::min(step, duration - slept.elapsed()));
  }
}

ShutdownGrace::ShutdownGrace() {
  ++shutdown_grace_depth;
}

ShutdownGrace::~ShutdownGrace() {
  --shutdown_grace_depth;
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace tonnage::os
