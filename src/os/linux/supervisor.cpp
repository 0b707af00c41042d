#include "os/linux/supervisor.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Everything after a fork() here runs in a copy of a threaded program, so it may not allocate or lock.

namespace tonnage::os {
namespace {

constexpr int report_descriptor = 3;
constexpr int parent_died_signal = SIGUSR1;

// The null-terminated array that exec takes.
std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void report(Ending ending, int code) {
  const EndReport message{ending, code};
  // It fails only when nobody is left to hear it.
  [[maybe_unused]] const ssize_t written = ::write(report_descriptor, &message, sizeof message);
}

// Locks and pipes of other threads must not stay open for as long as this command runs.
void keep_only(const SupervisorPipes& pipes, bool inherit_input) {
  if (!inherit_input) ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::dup2(pipes.out, STDOUT_FILENO);
  ::dup2(pipes.err, STDERR_FILENO);
  ::dup2(pipes.report, report_descriptor);
  ::fcntl(report_descriptor, F_SETFD, FD_CLOEXEC);
  ::closefrom(report_descriptor + 1);
}

[[noreturn]] void become_command(const char* program, const char* directory, char** arguments,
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

}  // namespace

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
  // Out of tonnage's group, it outlives a SIGKILL to that group and can pass it on.
  ::setpgid(0, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, parent_died_signal);
  keep_only(pipes, command.inherit_input);
  const pid_t child = ::fork();
  if (child == 0) {
    become_command(program.c_str(), command.directory.c_str(), argument_pointers.data(),
                   variable_pointers.data());
  }
  if (child > 0) reap_descendants(child);
  report(Ending::not_started, errno);
  ::_exit(EXIT_FAILURE);
}

}  // namespace tonnage::os
