// Runs a cell's commands, and takes their output to the console and the log, with secrets masked.
#pragma once

#include <string>
#include <vector>

#include "matrix/settings.hpp"
#include "runner/channel.hpp"

namespace tonnage::pipeline {

// One command, as it went.
struct Step {
  std::string phase;
  std::string program;
  Timestamp started;
  os::Outcome outcome;
  store::Figures figures;
  std::string tail;  // of its output
  bool kernel_killed_for_memory = false;
};

class Transcript {
public:
  Transcript(const os::Path& log, LineStyle style) : log_(log), style_(std::move(style)) {}

  // Under the timeouts in `settings`. Throws Interrupted when this program is.
  Step run(const std::string& phase, os::Command command, const matrix::Settings& settings);

  [[nodiscard]] std::string log_path() const { return log_.path(); }

private:
  LogFile log_;
  LineStyle style_;
};

}  // namespace tonnage::pipeline
