// Hears what the work below the command line has to tell, so that this work need not know who is listening.
// Safe to call from many threads.
#pragma once

#include "base/units.hpp"
#include "ci/github.hpp"

namespace tonnage::ci {

class Observer {
public:
  virtual ~Observer() = default;

  // Each message is one or more whole lines, without the last line end.
  virtual void say(std::string_view message) = 0;
  virtual void warn(std::string_view message) = 0;
  virtual void report_error(std::string_view message, std::string_view hint = "") = 0;

  // A failure or warning that deserves a place on the CI's page for the run.
  virtual void annotate(const Annotation& annotation) = 0;

  // A cell's output, already masked. It may fold the log and name a secret to mask, and do nothing else.
  virtual void relay(std::string_view output) = 0;

  // A timed command's output, already masked. Its workflow commands stay live.
  virtual void pass_through(std::string_view output) = 0;

  // The transfer that `label` names lasts as long as the returned handler does.
  [[nodiscard]] virtual ProgressHandler track(std::string label) = 0;
};

}  // namespace tonnage::ci
