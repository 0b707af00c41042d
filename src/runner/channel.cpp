#include "runner/channel.hpp"

#include <array>

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "os/signals.hpp"
#include "os/terminal.hpp"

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

}  // namespace

void Channel::receive(std::string_view piece) {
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

void Channel::finish() {
  end_line();
  mask_and_show(true);
}

void Channel::end_line() {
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

void Channel::take_rest_of_line() {
  unmasked_.append(line_, std::exchange(taken_, line_.size()));
}

void Channel::mask_and_show(bool is_last) {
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

void Channel::decorate_and_show(std::string_view masked, bool is_last) {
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

void Channel::show(std::string_view text) {
  if (destination_ == os::Stream::err)
    return style_.passes_through ? observer_.pass_through(text) : observer_.relay(text);
  if (os::write_stream(os::Stream::out, text) || os::interruption() != 0) return;
  if (errno != EPIPE) throw os::system_error("write to", "standard output");
  has_reader_ = false;
}

}  // namespace tonnage::runner
