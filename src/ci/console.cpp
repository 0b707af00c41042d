#include "ci/console.hpp"

#include <map>
#include <utility>

#include "base/bytes.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/terminal.hpp"

namespace tonnage::ci {
namespace {

enum class Cursor { at_line_start, in_output, in_progress_line };

struct Screen {
  const bool animated = os::is_terminal(os::Stream::err) && os::env("TERM") != "dumb";
  const bool coloured = animated && !os::env("NO_COLOR");
  const std::optional<CommandFence> fence =
      in_github_actions() ? std::optional(CommandFence(random_hex(16))) : std::nullopt;
  std::mutex mutex;
  Cursor cursor = Cursor::at_line_start;
  std::string unfinished_line;  // held back under a fence, which has to see a line whole
  std::map<Severity, std::size_t> annotation_counts;

  void write(std::string_view text, Cursor kind) {
    const std::scoped_lock lock(mutex);
    end_output();
    put(text, kind);
  }

  void write_fenced(std::string_view output) {
    const std::scoped_lock lock(mutex);
    return fence ? put_whole_lines(output) : put(output, Cursor::in_output);
  }

  void write(const Annotation& annotation) {
    const std::scoped_lock lock(mutex);
    if (!fence || ++annotation_counts[annotation.severity] > most_annotations) return;
    end_output();
    put(workflow_command(annotation), Cursor::at_line_start);
  }

private:
  void put_whole_lines(std::string_view output) {
    constexpr std::size_t longest_held = 64 * kib;
    const std::size_t whole = output.find_last_of("\r\n") + 1;  // 0 without a line end
    if (whole > 0) {
      unfinished_line += output.substr(0, whole);
      put(fence->guard(std::exchange(unfinished_line, {})), Cursor::in_output);
    }
    unfinished_line += output.substr(whole);
    if (unfinished_line.size() > longest_held) end_output();
  }

  void end_output() {
    if (unfinished_line.empty()) return;
    put(fence->guard(std::exchange(unfinished_line, {}) + "\n"), Cursor::in_output);
  }

  void put(std::string_view text, Cursor kind) {
    if (cursor == Cursor::in_progress_line) os::write_stream(os::Stream::err, "\r\033[K");
    if (cursor == Cursor::in_output && kind != Cursor::in_output) os::write_stream(os::Stream::err, "\n");
    os::write_stream(os::Stream::err, text);
    cursor = text.empty() || text.ends_with('\n') ? Cursor::at_line_start : kind;
  }
};

Screen& screen() {
  static Screen instance;
  return instance;
}

std::string labelled(std::string_view label, int colour, std::string_view message) {
  if (!screen().coloured) return fmt::format("{}: {}", label, message);
  return fmt::format("\033[1;{}m{}:\033[0m {}", colour, label, message);
}

}  // namespace

void say(std::string_view message) {
  screen().write(defuse_commands(mask_secrets(message)) + "\n", Cursor::at_line_start);
}

void warn(std::string_view message) {
  constexpr int yellow = 33;
  say(labelled("warning", yellow, message));
}

void report_error(std::string_view message, std::string_view hint) {
  constexpr int red = 31;
  constexpr int cyan = 36;
  say(labelled("error", red, message) + (hint.empty() ? "" : "\n" + labelled("hint", cyan, hint)));
}

void relay(std::string_view output) {
  if (!output.empty()) screen().write_fenced(output);
}

void pass_through(std::string_view output) {
  if (!output.empty()) screen().write(output, Cursor::in_output);
}

void annotate(const Annotation& annotation) {
  screen().write({annotation.severity, mask_secrets(annotation.title), mask_secrets(annotation.message)});
}

ProgressLine::~ProgressLine() {
  if (screen().animated) screen().write("", Cursor::at_line_start);
}

void ProgressLine::update(std::uint64_t done, std::uint64_t total) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const Seconds elapsed = clock_.elapsed();
  if (!lock || elapsed < next_update_ || total == 0) return;
  next_update_ = elapsed + Seconds(screen().animated ? 0.1 : 5);
  const auto rate = static_cast<std::uint64_t>(static_cast<double>(done) / elapsed.count());
  const std::string text =
      fmt::format("{}: {}% of {}, {}/s", label_, 100 * done / total, format_size(total), format_size(rate));
  if (screen().animated) {
    // With wrapping off, so that a narrow terminal still redraws one line.
    screen().write("\033[?7l" + mask_secrets(text) + "\033[?7h", Cursor::in_progress_line);
  } else {
    say(text);
  }
}

}  // namespace tonnage::ci
