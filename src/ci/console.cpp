#include "ci/console.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "base/bytes.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/terminal.hpp"

namespace tonnage::ci {
namespace {

enum class Cursor { at_line_start, in_output, in_progress_line };

class Console final : public Observer {
public:
  void say(std::string_view message) override {
    write(escape_ci_commands(mask_secrets(message)) + "\n", Cursor::at_line_start);
  }

  void warn(std::string_view message) override { say(labelled("warning", yellow, message)); }

  void report_error(std::string_view message, std::string_view hint) override {
    say(labelled("error", red, message) + (hint.empty() ? "" : "\n" + labelled("hint", cyan, hint)));
  }

  void annotate(const Annotation& annotation) override {
    const std::scoped_lock lock(mutex_);
    if (!fence_ || ++annotation_counts_[annotation.severity] > max_annotations) return;
    end_output();
    put(workflow_command(
            {annotation.severity, mask_secrets(annotation.title), mask_secrets(annotation.message)}),
        Cursor::at_line_start);
  }

  void relay(std::string_view output) override {
    const std::scoped_lock lock(mutex_);
    if (!output.empty()) return fence_ ? put_whole_lines(output) : put(output, Cursor::in_output);
  }

  void pass_through(std::string_view output) override {
    if (!output.empty()) write(output, Cursor::in_output);
  }

  // On a terminal one line is redrawn. A log gets a new line every few seconds.
  ProgressHandler track(std::string label) override {
    const auto erase_line = [this](Transfer* ended) {
      delete ended;
      if (animated_) write("", Cursor::at_line_start);
    };
    return [this, transfer = std::shared_ptr<Transfer>(new Transfer{std::move(label)}, erase_line)](
               std::uint64_t done, std::uint64_t total) { show_progress(*transfer, done, total); };
  }

private:
  static constexpr int red = 31;
  static constexpr int yellow = 33;
  static constexpr int cyan = 36;

  struct Transfer {
    std::string label;
    Stopwatch clock;
    std::mutex mutex;
    Seconds next_update{0.5};
  };

  void show_progress(Transfer& transfer, std::uint64_t done, std::uint64_t total) {
    const std::unique_lock lock(transfer.mutex, std::try_to_lock);
    const Seconds elapsed = transfer.clock.elapsed();
    if (!lock || elapsed < transfer.next_update || total == 0) return;
    transfer.next_update = elapsed + Seconds(animated_ ? 0.1 : 5);
    const auto rate = static_cast<std::uint64_t>(static_cast<double>(done) / elapsed.count());
    const std::string text = fmt::format("{}: {}% of {}, {}/s", transfer.label, 100 * done / total,
                                         format_size(total), format_size(rate));
    if (!animated_) return say(text);
    // Wrapping is turned off, so that a narrow terminal still redraws one line.
    write("\033[?7l" + mask_secrets(text) + "\033[?7h", Cursor::in_progress_line);
  }

  [[nodiscard]] std::string labelled(std::string_view label, int colour, std::string_view message) const {
    if (!coloured_) return fmt::format("{}: {}", label, message);
    return fmt::format("\033[1;{}m{}:\033[0m {}", colour, label, message);
  }

  void write(std::string_view text, Cursor kind) {
    const std::scoped_lock lock(mutex_);
    end_output();
    put(text, kind);
  }

  void put_whole_lines(std::string_view output) {
    constexpr std::size_t longest_held = 64 * kib;
    const std::size_t whole = output.find_last_of("\r\n") + 1;  // 0 without a line end
    if (whole > 0) {
      unfinished_line_ += output.substr(0, whole);
      put(fence_->guard(std::exchange(unfinished_line_, {})), Cursor::in_output);
    }
    unfinished_line_ += output.substr(whole);
    if (unfinished_line_.size() > longest_held) end_output();
  }

  void end_output() {
    if (unfinished_line_.empty()) return;
    put(fence_->guard(std::exchange(unfinished_line_, {}) + "\n"), Cursor::in_output);
  }

  void put(std::string_view text, Cursor kind) {
    if (cursor_ == Cursor::in_progress_line) os::write_stream(os::Stream::err, "\r\033[K");
    if (cursor_ == Cursor::in_output && kind != Cursor::in_output) os::write_stream(os::Stream::err, "\n");
    os::write_stream(os::Stream::err, text);
    cursor_ = text.empty() || text.ends_with('\n') ? Cursor::at_line_start : kind;
  }

  const bool animated_ = os::is_terminal(os::Stream::err) && os::env("TERM") != "dumb";
  const bool coloured_ = animated_ && !os::env("NO_COLOR");
  const std::optional<CommandFence> fence_ =
      in_github_actions() ? std::optional(CommandFence(random_hex(16))) : std::nullopt;
  std::mutex mutex_;
  Cursor cursor_ = Cursor::at_line_start;
  std::string unfinished_line_;  // held back because the fence must see a whole line
  std::map<Severity, std::size_t> annotation_counts_;
};

}  // namespace

Observer& console() {
  static Console instance;
  return instance;
}

}  // namespace tonnage::ci
