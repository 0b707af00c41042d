// Receives the messages of the layers below the command line, so that they need not know how these are shown.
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

  // Reports a failure or warning on the CI's page for the run.
  virtual void annotate(const Annotation& annotation) = 0;

  // Shows a cell's output, already masked. Its only live workflow commands fold the log or mask a secret.
  virtual void relay(std::string_view output) = 0;

  // Shows a timed command's output, already masked. All its workflow commands stay live.
  virtual void pass_through(std::string_view output) = 0;

  // Shows the progress of the transfer `label` for as long as the returned handler exists.
  [[nodiscard]] virtual ProgressHandler track(std::string label) = 0;
};

}  // namespace tonnage::ci
