// What GitHub Actions reads from a step: workflow commands in its output, and its summary file.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tonnage::ci {

bool in_github_actions();

enum class Severity { error, warning };

struct Annotation {
  Severity severity = Severity::error;
  std::string title;
  std::string message;
};

// GitHub shows this many annotations of each severity for one step, and silently drops the rest.
inline constexpr std::size_t max_annotations = 10;

// Returns one line, whatever the annotation holds, that is short enough for GitHub to show whole.
std::string workflow_command(const Annotation& annotation);

// Turns workflow commands off around each line of a cell's output that could be one, except ::group::,
// ::endgroup:: and ::add-mask::. No other line changes, and a step that is killed leaves no fence open.
class CommandFence {
public:
  // `token` must be unguessable, because printing it ends a fence.
  explicit CommandFence(std::string token) : token_(std::move(token)) {}

  // `text` must start at the beginning of a line.
  [[nodiscard]] std::string guard(std::string_view text) const;

private:
  std::string token_;
};

// Calls `markdown_within` with the bytes that are still free, and appends its result, because GitHub drops a
// summary that is over its limit. Does nothing where a step has no summary file.
void append_step_summary(const std::function<std::string(std::size_t)>& markdown_within);

// Returns whether standard output was redirected to the step's summary file.
bool prints_to_step_summary();

}  // namespace tonnage::ci
