#include "runner/command_runner.hpp"

#include <array>

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "os/directory.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/terminal.hpp"
#include "runner/metrics_file.hpp"

namespace tonnage::runner {
namespace {

// A longer line is handled in parts, so that output without line ends cannot fill memory.
constexpr std::size_t longest_line = 64 * kib;

constexpr std::array<std::string_view, 2> mask_requests = {"::add-mask::", "##[add-mask]"};

bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

std::string_view without_indent(std::string_view line) {
  while (line.starts_with(' ') || line.starts_with('\t')) line.remove_prefix(1);
  return line;
}

// The value, if the line asks the CI to mask one.
std::optional<std::string_view> requested_mask(std::string_view line) {
  line = without_indent(line);
  for (const std::string_view request : mask_requests) {
    if (line.starts_with(request)) return line.substr(request.size());
  }
  return std::nullopt;
}

bool may_request_a_mask(std::string_view unfinished_line) {
  const std::string_view start = without_indent(unfinished_line).substr(0, mask_requests[0].size());
  return !start.empty() &&
         std::ranges::any_of(mask_requests, [&](auto request) { return request.starts_with(start); });
}

void register_requested_mask(std::string_view value) {
  register_secret(value);
  if (contains(value, '%'))
    register_secret(replace_each(replace_each(replace_each(value, "%0D", "\n"), "%0A", "\n"), "%25", "%"));
}

std::vector<std::string> metric_names(const matrix::Budget& budget) {
  std::vector<std::string> names;
  for (const auto& [measure, limits] : budget) {
    if (matrix::is_metric(measure)) names.push_back(measure);
  }
  return names;
}

void read_metrics_file(const os::Path& path, Step& step) {
  try {
    const auto file = os::info(path);
    // Reading a pipe that the command left there would never end.
    if (file && (file->type != os::FileType::regular || file->size > max_metrics_file_size))
      throw Error(ErrorKind::failed, "$METRICS is not a plain file of up to {} MiB",
                  max_metrics_file_size / mib);
    step.figures.add_metrics_of(parse_metrics_file(os::read_file(path, max_metrics_file_size).value_or("")));
  } catch (const Error& error) {
    step.metrics_error = error;
  }
}

// One of a command's output streams, on its way to the markers, the log and the observer.
class OutputFilter {
public:
  OutputFilter(ci::Observer& observer, os::Stream destination, const LineStyle& style, LogFile& log,
               Markers& markers)
      : observer_(observer), destination_(destination), style_(style), log_(log), markers_(markers) {}

  // Throws os::OutputClosed once nobody reads the destination.
  void receive(std::string_view piece);
  void finish();

private:
  void end_line();
  void take_rest_of_line();
  void mask_and_show(bool is_last);
  void decorate_and_show(std::string_view masked, bool is_last);
  void show(std::string_view text);

  ci::Observer& observer_;
  os::Stream destination_;
  const LineStyle& style_;
  LogFile& log_;
  Markers& markers_;
  std::string line_;       // as it came
  std::size_t taken_ = 0;  // how much of the line has gone on to be masked
  std::string unmasked_;
  SecretMasker log_masker_{Masking::values_and_shapes};
  SecretMasker passing_masker_{Masking::values};
  std::string undecorated_;  // the start of a line
  bool has_reader_ = true;
};

}  // namespace

Step CommandRunner::run(const std::string& phase, os::Command command, const matrix::Settings& settings,
                        const os::Path& metrics_file) {
  command.timeout = settings.timeout;
  command.silence_timeout = settings.silence_timeout;
  command.separate_streams = style_.pass_stdout;
  // Into a pipe Python writes in blocks, which would mistime its sections and make it seem silent.
  command.environment.emplace("PYTHONUNBUFFERED", "1");

  if (!metrics_file.empty()) {
    os::remove_tree(metrics_file);
    os::File::create(metrics_file);
    command.environment["METRICS"] = metrics_file;
  }

  Markers markers(metric_names(settings.budget));
  command.recent_peak_memory = &markers.recent_peak_memory();
  OutputFilter out(observer_, style_.pass_stdout ? os::Stream::out : os::Stream::err, style_, log_, markers);
  OutputFilter err(observer_, os::Stream::err, style_, log_, markers);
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
  if (!metrics_file.empty()) read_metrics_file(metrics_file, step);
  return step;
}

void OutputFilter::receive(std::string_view piece) {
  while (!piece.empty()) {
    const std::string_view part =
        piece.substr(0, std::ranges::find_if(piece, is_line_end) - piece.begin() + 1);
    piece.remove_prefix(part.size());
    line_ += part;
    if (is_line_end(part.back())) end_line();
  }
  if (line_.size() > longest_line) {
    take_rest_of_line();
    line_ = markers_.read_start_of_line(line_);
    taken_ = line_.size();
  } else if (!may_request_a_mask(line_)) {
    take_rest_of_line();
  }
  mask_and_show(false);
  if (!has_reader_) throw os::OutputClosed{};
}

void OutputFilter::finish() {
  end_line();
  mask_and_show(true);
}

void OutputFilter::end_line() {
  markers_.read_line(line_);
  const auto secret = requested_mask(line_);
  if (secret) register_requested_mask(*secret);
  if (secret && (style_.passes_through || ci::in_github_actions())) {
    // The CI has to see the value, with nothing before the request, to mask it in later steps too.
    mask_and_show(false);
    const std::string_view request = std::string_view(line_).substr(taken_);
    log_.append(log_masker_.finish(request));
    show(request);
  } else {
    take_rest_of_line();
  }
  line_.clear();
  taken_ = 0;
}

void OutputFilter::take_rest_of_line() {
  unmasked_.append(line_, std::exchange(taken_, line_.size()));
}

void OutputFilter::mask_and_show(bool is_last) {
  const auto mask = [&](SecretMasker& masker) {
    return is_last ? masker.finish(unmasked_) : masker.feed(unmasked_);
  };
  std::string masked = mask(log_masker_);
  log_.append(masked);
  if (style_.passes_through) masked = mask(passing_masker_);
  unmasked_.clear();
  if (style_.timestamps || !style_.label.empty()) return decorate_and_show(masked, is_last);
  show(masked);
}

void OutputFilter::decorate_and_show(std::string_view masked, bool is_last) {
  undecorated_ += masked;
  const bool must_end = is_last || undecorated_.size() - (undecorated_.rfind('\n') + 1) > longest_line;
  if (must_end && !undecorated_.empty() && !undecorated_.ends_with('\n')) undecorated_ += '\n';
  std::string decoration = style_.timestamps ? format_timestamp(now()) + " " : "";
  if (!style_.label.empty()) decoration += escape_ci_commands(fmt::format("[{}] ", style_.label));
  std::vector<std::string_view> lines = split(undecorated_, '\n');
  std::string unfinished(lines.back());
  lines.pop_back();
  std::string decorated;
  for (const std::string_view line : lines) {
    const bool is_command = style_.passes_through && without_indent(line).starts_with("::");
    decorated.append(is_command ? "" : decoration).append(line).append("\n");
  }
  undecorated_ = std::move(unfinished);
  show(decorated);
}

void OutputFilter::show(std::string_view text) {
  if (destination_ == os::Stream::err)
    return style_.passes_through ? observer_.pass_through(text) : observer_.relay(text);
  if (os::write_stream(os::Stream::out, text) || os::interruption() != 0) return;
  if (errno != EPIPE) throw os::system_error("write to", "standard output");
  has_reader_ = false;
}

void LogFile::append(std::string_view text) {
  tail_ += text;
  if (tail_.size() > 8 * tail_size) tail_.erase(0, tail_.size() - tail_size);
  if (size_ < max_head_size) {
    write(text);
  } else {
    left_out_ += text.size();
  }
}

std::string LogFile::end_step() {
  std::string tail = std::exchange(tail_, {});
  tail.erase(0, tail.size() - std::min(tail.size(), tail_size));
  const std::uint64_t restored = std::min<std::uint64_t>(left_out_, tail.size());
  if (left_out_ > restored)
    write(fmt::format("\n[{} of output left out]\n", format_size(left_out_ - restored)));
  write(std::string_view(tail).substr(tail.size() - restored));
  left_out_ = 0;
  return tail;
}

void LogFile::write(std::string_view text) {
  best_effort([&] {
    if (!file_ && size_ == 0) {
      os::make_directories(path_.parent_path());
      os::remove_file(path_);
      file_ = os::File::create(path_);
    }
    if (file_) file_->write_at(size_, bytes_of(text));
  });
  size_ += text.size();
}

}  // namespace tonnage::runner
