#include "pipeline/transcript.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "ci/console.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/terminal.hpp"
#include "pipeline/markers.hpp"

namespace tonnage::pipeline {
namespace {

// A longer line is handled in parts, so that output without line ends cannot fill memory.
constexpr std::size_t longest_line = 64 * kib;

// The value, if the line asks the CI to mask one.
std::optional<std::string_view> declared_secret(std::string_view line) {
  constexpr std::string_view command = "::add-mask::";
  line = trim(line);
  return line.starts_with(command) ? std::optional(line.substr(command.size())) : std::nullopt;
}

// One of a command's output streams.
class Channel {
public:
  Channel(os::Stream destination, const LineStyle& style, LogFile& log, Markers& markers)
      : destination_(destination), style_(style), log_(log), markers_(markers) {}

  void receive(std::string_view piece) {
    handle(masker_.feed(piece));
    if (!has_reader_) throw os::ReaderLeft{};
  }

  void finish() {
    handle(masker_.finish());
    if (!partial_line_.empty()) end_line("\n");
    show(std::exchange(decorated_, {}));
  }

private:
  [[nodiscard]] bool decorates() const { return style_.timestamps || !style_.label.empty(); }

  void handle(std::string_view text) {
    log_.append(text);
    if (!decorates()) show(text);
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
      end_line(text.substr(0, end + 1));
    }
    partial_line_ += text;
    if (partial_line_.size() > longest_line) end_line("\n");
    show(std::exchange(decorated_, {}));
  }

  void end_line(std::string_view line) {
    if (!partial_line_.empty()) line = partial_line_.append(line);
    markers_.read_line(line);
    // The CI would mask it only in its own log, and only if nothing stands before the request.
    if (const auto secret = declared_secret(line)) {
      register_secret(*secret);
    } else {
      if (style_.timestamps) decorated_ += format_timestamp(now()) + " ";
      if (!style_.label.empty()) decorated_ += fmt::format("[{}] ", style_.label);
    }
    if (decorates()) decorated_ += line;
    partial_line_.clear();
  }

  void show(std::string_view text) {
    if (destination_ == os::Stream::err) return ci::relay(text);
    if (os::write_stream(os::Stream::out, text) || os::interruption() != 0) return;
    if (errno != EPIPE) throw os::system_error("write to", "standard output");
    has_reader_ = false;
  }

  os::Stream destination_;
  const LineStyle& style_;
  LogFile& log_;
  Markers& markers_;
  SecretMasker masker_;
  std::string partial_line_;
  std::string decorated_;
  bool has_reader_ = true;
};

std::vector<std::string> metric_names(const matrix::Budget& budget) {
  std::vector<std::string> names;
  for (const auto& [measure, limits] : budget) {
    if (matrix::is_metric(measure)) names.push_back(measure);
  }
  return names;
}

}  // namespace

Step Transcript::run(const std::string& phase, os::Command command, const matrix::Settings& settings) {
  command.timeout = settings.timeout;
  command.silence_timeout = settings.silence_timeout;
  command.separate_streams = style_.pass_stdout;
  // Into a pipe Python writes in blocks, which would mistime its sections and make it seem silent.
  command.environment.emplace("PYTHONUNBUFFERED", "1");

  Markers markers(metric_names(settings.budget));
  Channel out(style_.pass_stdout ? os::Stream::out : os::Stream::err, style_, log_, markers);
  Channel err(os::Stream::err, style_, log_, markers);
  const std::uint64_t earlier_kills = os::out_of_memory_kills();
  Step step{.phase = phase, .program = command.arguments.front(), .started = now()};
  step.outcome = os::run(command, [&](os::Stream stream, std::string_view piece) {
    (stream == os::Stream::out ? out : err).receive(piece);
  });
  out.finish();
  err.finish();
  step.tail = log_.end_step();
  if (step.outcome.ending == os::Ending::cancelled) throw Interrupted{step.outcome.code};

  step.kernel_killed_for_memory = !step.outcome.succeeded() && os::out_of_memory_kills() > earlier_kills;
  step.figures = {step.outcome.wall_time, step.outcome.cpu_time, step.outcome.peak_memory};
  markers.finish(step.figures);
  return step;
}

}  // namespace tonnage::pipeline
