#include "cli/reference.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::cli {
namespace {

using Kind = Reference::Kind;

Reference parse_digest(std::string_view typed, std::string scope) {
  const std::string digits = to_lower(typed);
  if (digits.size() >= store::min_digest_digits &&
      digits.find_first_not_of("0123456789abcdef") == std::string::npos)
    return {Kind::digest, digits, std::move(scope)};
  throw Error(ErrorKind::usage, "{} is not a digest of {} or more hexadecimal digits", quote(typed),
              store::min_digest_digits);
}

// A scope may be followed by a digest, so that a version cannot be swapped between its review and its use.
Reference parse_scope(const std::string& text) {
  constexpr std::string_view separator = ":digest:";
  const std::size_t at = text.rfind(separator);
  const std::string scope = text.substr(0, at);
  check_name("scope", scope);
  if (at == std::string::npos) return {.scope = scope};
  return parse_digest(text.substr(at + separator.size()), scope);
}

}  // namespace

Reference Reference::parse(const std::string& text) {
  if (text == "latest") return {Kind::latest};
  if (text == "previous") return {Kind::previous};
  const std::size_t value_start = text.find(':') + 1;  // 0 without a colon
  const std::string label = text.substr(0, value_start);
  const std::string value = text.substr(value_start);
  if (label == "digest:") return parse_digest(value, "");
  // A variable that is not set must not turn NAME@$TAG into the newest version.
  if (value.empty() && contains(split(",run:,tag:,commit:,scope:", ','), label))
    throw Error(ErrorKind::usage, "{} names no version after its @", quote("@" + text));
  if (label == "scope:") return parse_scope(value);
  if (label == "run:") return {Kind::run, value};
  if (label == "tag:") return {Kind::tag, value};
  if (label == "commit:") return {Kind::commit, value};
  return {Kind::run_or_tag, text};
}

bool Reference::is_keyword(const std::string& text) {
  return text == "latest" || text == "previous" || contains(text, ':');
}

std::pair<std::string, std::string> split_at_reference(const std::string& text) {
  const std::size_t at = text.rfind('@');
  if (at == std::string::npos || at == 0) return {text, ""};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace tonnage::cli
