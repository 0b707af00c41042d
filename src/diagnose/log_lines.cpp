#include "diagnose/log_lines.hpp"

#include <algorithm>
#include <optional>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::diagnose {
namespace {

constexpr std::size_t longest_shown_line = 500;
constexpr std::size_t searched_line_count = 15;

// Both members are indexes of lines.
struct Traceback {
  std::size_t start;
  std::size_t exception;
};

// Finds the last traceback that ends within 200 lines of `end`, as PyTorch's messages run to many lines.
std::optional<Traceback> find_traceback(const Lines& lines, std::size_t end) {
  constexpr std::size_t most_lines_after = 200;
  for (std::size_t start = end; start-- > 0;) {
    if (!lines[start].ends_with("Traceback (most recent call last):")) continue;
    std::size_t exception = start + 1;
    while (exception < end && lines[exception].starts_with(' ')) ++exception;
    if (exception == end || end - exception > most_lines_after) break;
    return Traceback{start, exception};
  }
  // A SyntaxError has no heading, and a deep traceback may have lost its own.
  static const RE2 exception_line(R"(^[A-Za-z_][\w.]*(Error|Exception)(:|$))");
  if (end > 0 && RE2::PartialMatch(lines[end - 1], exception_line))
    return Traceback{end - std::min<std::size_t>(end, 4), end - 1};
  return std::nullopt;
}

// Returns where a traceback starts if it only follows from an earlier failure: a wrapper that reports its
// child's failure, or a destructor that fails during exit.
std::optional<std::size_t> start_of_secondary_error(const Lines& lines, const Traceback& traceback) {
  if (traceback.start == 0) return std::nullopt;
  if (lines[traceback.start - 1].starts_with("Exception ignored")) return traceback.start - 1;
  if (lines[traceback.exception].starts_with("subprocess.CalledProcessError")) return traceback.start;
  return std::nullopt;
}

bool follows_another(const Lines& lines, const Traceback& traceback) {
  return traceback.start > 0 &&
         (lines[traceback.start - 1].starts_with("The above exception was the direct cause") ||
          lines[traceback.start - 1].starts_with("During handling of the above exception"));
}

}  // namespace

std::string without_colours(std::string_view output) {
  std::string plain(output);
  if (output.find('\x1b') == std::string_view::npos) return plain;
  static const RE2 escape_sequence(R"(\x1b\[[0-9;?]*[A-Za-z])", RE2::Latin1);
  RE2::GlobalReplace(&plain, escape_sequence, "");
  return plain;
}

Lines visible_lines(std::string_view output) {
  // Mask after removing the colours, which can split a secret, and before truncating, which could halve one.
  std::string plain = mask_secrets(without_colours(output));
  std::ranges::replace(plain, '\t', ' ');
  Lines lines;
  for (std::string_view line : split(plain, '\n')) {
    line = line.substr(0, line.find_last_not_of(" \r") + 1);
    line = split(line, '\r').back();
    if (!line.empty()) lines.push_back(printable(line.substr(0, longest_shown_line)));
  }
  return lines;
}

Lines last_lines(const Lines& lines, std::size_t count) {
  return {lines.end() - static_cast<std::ptrdiff_t>(std::min(count, lines.size())), lines.end()};
}

ErrorOutput find_error_output(Lines lines, bool may_be_python) {
  static const RE2 rank_prefix(R"(^\[rank\d+\]: ?)");
  for (std::string& line : lines) RE2::Replace(&line, rank_prefix, "");
  std::erase(lines, "");
  auto traceback = may_be_python ? find_traceback(lines, lines.size()) : std::nullopt;
  while (const auto secondary = traceback ? start_of_secondary_error(lines, *traceback) : std::nullopt) {
    lines.resize(*secondary);
    traceback = find_traceback(lines, lines.size());
  }
  if (!traceback) {
    // A build tool's last lines say only that something before them failed.
    static const RE2 stopped(
        R"(^(?:ninja: build stopped|g?make(?:\[\d+\])?: (?:\*\*\*|Leaving)|compilation terminated|\d+ errors? generated))");
    while (lines.size() > 1 && RE2::PartialMatch(lines.back(), stopped)) lines.pop_back();
    return {.lines = last_lines(lines, searched_line_count)};
  }

  const auto from = [&](std::size_t index) { return lines.begin() + static_cast<std::ptrdiff_t>(index); };
  constexpr std::size_t frame_lines = 3;
  ErrorOutput output{
      .lines = {from(traceback->exception), lines.end()},
      .exception = lines[traceback->exception],
      .evidence = last_lines({from(traceback->start), from(traceback->exception + 1)}, frame_lines + 1)};
  while (traceback && follows_another(lines, *traceback)) {
    traceback = find_traceback(lines, traceback->start - 1);
    if (traceback) output.lines.insert(output.lines.begin(), lines[traceback->exception]);
  }
  output.lines.push_back(output.exception);
  return output;
}

}  // namespace tonnage::diagnose
