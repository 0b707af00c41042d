// Runs a command, measures it, and leaves none of its descendants behind.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace tonnage::os {

enum class Stream { out, err };

struct Command {
  std::vector<std::string> arguments;  // the first is looked up in the PATH of `environment`
  Path directory = ".";
  Environment environment = os::environment();
  bool inherit_input = false;     // otherwise standard input is empty
  bool separate_streams = false;  // otherwise both arrive as Stream::out, in the order written
  std::optional<Seconds> timeout;
  std::optional<Seconds> silence_timeout;
  // If this is set, each sample of the descendants' memory raises it. The caller may reset it at any time, to
  // get the peak of a part of the run.
  std::atomic<std::uint64_t>* recent_peak_memory = nullptr;
};

enum class Ending {
  exited,     // `code` is its exit status
  signalled,  // `code` is the signal
  not_found,
  not_started,  // `code` is the errno
  timed_out,
  silence_timed_out,
  cancelled,  // this program was interrupted
};

struct Outcome {
  Ending ending = Ending::exited;
  int code = 0;
  Seconds wall_time{};
  Seconds cpu_time{};             // of all descendants
  std::uint64_t peak_memory = 0;  // of all descendants together, with shared pages counted once

  [[nodiscard]] bool succeeded() const { return ending == Ending::exited && code == 0; }
};

// An OutputHandler throws this to close its stream, so that the command's next write meets a broken pipe.
struct OutputClosed {};

// The handler runs on its own thread if one can be started, so that the timeouts hold even while it blocks.
using OutputHandler = std::function<void(Stream, std::string_view)>;

// Runs `command` in a process group of its own. When it ends, times out or this program is interrupted,
// every descendant is asked to stop, and killed if it has not after a few seconds. Safe to call from
// many threads.
Outcome run(const Command& command, const OutputHandler& on_output);

// Returns the path at which `run` would find `program` for this command.
std::optional<Path> find_program(const std::string& program, const Command& command);

}  // namespace tonnage::os
