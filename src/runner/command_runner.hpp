// Runs a cell's commands, and takes their output to the console and the log, with secrets masked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/secrets.hpp"
#include "ci/observer.hpp"
#include "diagnose/diagnosis.hpp"
#include "matrix/settings.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "runner/markers.hpp"

namespace tonnage::runner {

// A log that cannot be written, as on a full disk, never fails the command.
class LogFile {
public:
  static constexpr std::uint64_t max_head_size = 64 * mib;
  static constexpr std::size_t tail_size = 256 * kib;

  // Replaces any earlier file, at the first step.
  explicit LogFile(os::Path path) : path_(std::move(path)) {}

  // Empty when there is no file.
  [[nodiscard]] std::string path() const { return file_ ? path_.native() : ""; }

  void append(std::string_view text);

  // The end of what was appended since the last call. A log that is past its limit gets that end too.
  std::string end_step();

private:
  void write(std::string_view text);

  os::Path path_;
  std::optional<os::File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t left_out_ = 0;
  std::string tail_;
};

struct LineStyle {
  std::string label;  // starts each line on the console, to tell cells that run together apart
  bool timestamps = false;
  // The output is the command's own, as under `time`: its workflow commands stay live, and on the console
  // only known values are masked.
  bool passes_through = false;
  bool pass_stdout = false;  // otherwise all output goes to standard error
};

using diagnose::Diagnosis;
using diagnose::Step;

class CommandRunner {
public:
  CommandRunner(ci::Observer& observer, const os::Path& log, LineStyle style)
      : observer_(observer), log_(log), style_(std::move(style)) {}

  // Runs the command under the timeouts in `settings`, with an empty `metrics_file` as $METRICS unless that
  // path is empty. Throws Interrupted if tonnage gets a signal.
  Step run(const std::string& phase, os::Command command, const matrix::Settings& settings,
           const os::Path& metrics_file);

  [[nodiscard]] std::string log_path() const { return log_.path(); }

private:
  ci::Observer& observer_;
  LogFile log_;
  LineStyle style_;
};

}  // namespace tonnage::runner
