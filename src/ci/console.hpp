// Standard error, as a person at a terminal or reading a CI log sees it. Secrets are masked in all of it.
// None of tonnage's own messages can act as a workflow command. Safe to call from many threads.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/units.hpp"
#include "ci/github.hpp"

namespace tonnage::ci {

// Each starts on a line of its own, and ends it.
void say(std::string_view message);
void warn(std::string_view message);
void report_error(std::string_view message, std::string_view hint = "");

// A cell's output, already masked. In GitHub Actions it may fold the log and name a secret to mask, and its
// other workflow commands are fenced.
void relay(std::string_view output);

// A timed command's output, already masked. Its workflow commands stay live.
void pass_through(std::string_view output);

// Does nothing outside GitHub Actions, or once a step has all the annotations of this kind that it can show.
void annotate(const Annotation& annotation);

// One line that is redrawn on a terminal. In a log, a new line every few seconds.
class ProgressLine {
public:
  explicit ProgressLine(std::string label) : label_(std::move(label)) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(std::uint64_t done, std::uint64_t total);

  // Calls update().
  [[nodiscard]] auto handler() {
    return [this](std::uint64_t done, std::uint64_t total) { update(done, total); };
  }

private:
  std::string label_;
  Stopwatch clock_;
  std::mutex mutex_;
  Seconds next_update_{0.5};
};

}  // namespace tonnage::ci
