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

// Of each severity, in one step. GitHub drops the rest unseen.
inline constexpr std::size_t most_annotations = 10;

// One line, whatever the annotation holds, and short enough to be shown whole.
std::string workflow_command(const Annotation& annotation);

// Turns workflow commands off around each line of a cell's output that could be one, but for ::group::,
// ::endgroup:: and ::add-mask::. No other line changes, and a step that is killed leaves no fence open.
class CommandFence {
public:
  // Whoever can guess `token` can end a fence.
  explicit CommandFence(std::string token) : token_(std::move(token)) {}

  // `text` begins a line.
  [[nodiscard]] std::string guard(std::string_view text) const;

private:
  std::string token_;
};

// Appends what `markdown_within` gives for the bytes that are still free: GitHub drops a summary that is over
// its limit. Does nothing where a step has no summary file.
void append_step_summary(const std::function<std::string(std::size_t)>& markdown_within);

// Whether standard output was redirected to that file.
bool prints_to_step_summary();

}  // namespace tonnage::ci
