#include "ci/github.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace tonnage::ci {
namespace {

// Returns at most `most_bytes` of `text`, with line ends and the `special` characters percent-encoded.
std::string encode_for_command(std::string_view text, std::size_t most_bytes, std::string_view special) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  std::string shown = join(lines, "\n");
  if (shown.size() > most_bytes) {
    while ((shown[most_bytes] & 0xc0) == 0x80) --most_bytes;
    shown.replace(most_bytes, std::string::npos, "...");
  }
  std::string encoded;
  for (const char c : shown) {
    encoded += c == '\n' || contains(special, c) ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  return encoded;
}

// The runner skips any kind of space before `::`, and finds its older `##[` anywhere in a line.
bool could_be_command(std::string_view line) {
  const auto is_visible = [](unsigned char c) { return std::isgraph(c) != 0; };
  const std::string_view start(std::ranges::find_if(line, is_visible), line.end());
  if (line.find("##[") != std::string_view::npos) return true;
  const bool is_allowed = start.starts_with("::group::") || start.starts_with("::endgroup::") ||
                          start.starts_with("::add-mask::");
  return start.starts_with("::") && !is_allowed;
}

std::optional<std::string> step_summary_file() {
  return os::env("GITHUB_STEP_SUMMARY");
}

}  // namespace

bool in_github_actions() {
  return os::env("GITHUB_ACTIONS").has_value();
}

std::string workflow_command(const Annotation& annotation) {
  constexpr std::size_t longest_title = 250;
  constexpr std::size_t longest_message = 4000;
  return fmt::format("::{} title={}::{}\n", annotation.severity == Severity::error ? "error" : "warning",
                     encode_for_command(annotation.title, longest_title, "%:,"),
                     encode_for_command(annotation.message, longest_message, "%"));
}

std::string CommandFence::guard(std::string_view text) const {
  std::string guarded;
  while (!text.empty()) {
    // For the runner a carriage return ends a line too.
    const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line(text.begin(), end == text.end() ? end : end + 1);
    text.remove_prefix(line.size());
    if (could_be_command(line)) {
      guarded += fmt::format("::stop-commands::{0}\n{1}{2}::{0}::\n", token_, line,
                             line.ends_with('\n') ? "" : "\n");
    } else {
      guarded += line;
    }
  }
  return guarded;
}

void append_step_summary(const std::function<std::string(std::size_t)>& markdown_within) {
  constexpr std::uint64_t largest = 1 * mib;
  const auto path = step_summary_file();
  if (!path) return;
  const std::uint64_t used = os::info(*path).value_or(os::FileInfo{}).size;
  // A blank line keeps the summary out of a paragraph or table that is already there.
  const std::string separator = used > 0 ? "\n\n" : "";
  const std::string markdown = markdown_within(largest - std::min(largest, used + separator.size()));
  if (markdown.empty()) throw Error(ErrorKind::failed, "the step summary is already full");
  std::ofstream file(*path, std::ios::app);
  file << separator << markdown;
  file.close();
  if (!file) throw os::system_error("write to", *path);
}

bool prints_to_step_summary() {
  const auto path = step_summary_file();
  const auto file = path ? os::info(*path) : std::nullopt;
  const auto output = os::info("/dev/stdout");
  return file && output && file->is_same_file(*output);
}

}  // namespace tonnage::ci
