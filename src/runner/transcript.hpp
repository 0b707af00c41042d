// Runs a cell's commands, and takes their output to the console and the log, with secrets masked.
#pragma once

#include <string>
#include <vector>

#include "diagnose/diagnosis.hpp"
#include "matrix/settings.hpp"
#include "runner/channel.hpp"

namespace tonnage::runner {

using diagnose::Diagnosis;
using diagnose::Step;

class Transcript {
public:
  Transcript(ci::Observer& observer, const os::Path& log, LineStyle style)
      : observer_(observer), log_(log), style_(std::move(style)) {}

  // Under the timeouts in `settings`. Throws Interrupted when this program is.
  Step run(const std::string& phase, os::Command command, const matrix::Settings& settings);

  [[nodiscard]] std::string log_path() const { return log_.path(); }

private:
  ci::Observer& observer_;
  LogFile log_;
  LineStyle style_;
};

}  // namespace tonnage::runner
