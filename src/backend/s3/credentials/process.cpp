#include "backend/s3/credentials/process.hpp"

#include "backend/s3/credentials/issuer.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"

namespace tonnage::backend::s3 {
namespace {

// Long enough for a person to approve a sign-in on another device.
constexpr Seconds process_timeout = std::chrono::minutes(5);

std::string describe_ending(const os::Outcome& outcome) {
  switch (outcome.ending) {
    case os::Ending::exited: return fmt::format("exited with {}", outcome.code);
    case os::Ending::signalled: return "was ended by " + os::signal_name(outcome.code);
    case os::Ending::not_found: return "did not start: it was not found";
    case os::Ending::not_started: return "did not start: " + std::generic_category().message(outcome.code);
    default: return "did not finish";
  }
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (open_quote == 0 && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const char next = at + 1 < line.size() ? line[at + 1] : '\0';
    const bool escapes = open_quote == 0 ? next != '\0' : open_quote == '"' && (next == '"' || next == '\\');
    if (c == '\\' && escapes) {
      words.back() += line[++at];
    } else if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else {
      words.back() += c;
    }
  }
  return open_quote == 0 ? words : std::vector<std::string>();
}

Credentials from_process(const std::string& command_line, const std::string& source) {
  const os::Command command{
      .arguments = split_words(command_line), .separate_streams = true, .timeout = process_timeout};
  if (command.arguments.empty()) throw Error(ErrorKind::usage, "{} has an unclosed quote", source);
  std::string output;
  std::string complaints;
  const os::Outcome outcome = os::run(command, [&](os::Stream stream, std::string_view text) {
    std::string& into = stream == os::Stream::out ? output : complaints;
    if (into.size() < 1 * mib) into += text;
  });
  os::check_interruption();
  if (!outcome.succeeded()) {
    // Its arguments and its output may hold secrets, so neither is shown.
    const std::string last_line = printable(mask_secrets(split(trim(complaints), '\n').back()));
    throw Error(ErrorKind::unreachable, "{}, {}, {}{}", source, quote(command.arguments[0]),
                describe_ending(outcome), last_line.empty() ? "" : ": " + last_line);
  }
  Credentials credentials = accept_credentials(parse_credentials_json(output, source));
  if (json_text(output, "Version") != "1") {
    throw Error(ErrorKind::unreachable, "{} did not print \"Version\": 1", source);
  }
  return credentials;
}

}  // namespace tonnage::backend::s3
