#include "report/escaping.hpp"

#include <re2/re2.h>

#include "base/text.hpp"

namespace tonnage::report {

std::string escape_line(std::string_view text) {
  return escape_ci_commands(printable(text));
}

std::string escape_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(escape_line(line));
  return join(lines, "\n");
}

std::string escape_json(const Json& value) {
  // In JSON, < and # occur only inside strings, where these escapes are valid.
  return replace_each(replace_each(dump(value), "<", R"(\u003c)"), "##", R"(#\u0023)");
}

std::string html_text(std::string_view text) {
  return replace_each(replace_each(replace_each(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string xml_lines(std::string_view text) {
  return replace_each(replace_each(escape_lines(text), "\uFFFE", R"(\xef\xbf\xbe)"), "\uFFFF",
                      R"(\xef\xbf\xbf)");
}

std::string markdown_text(std::string_view text) {
  const std::string line = printable(text);
  const auto is_letter_at = [&](std::size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    // Inside a word an underscore is plain text, and names stay easy to search for.
    const bool is_inner_underscore = c == '_' && is_letter_at(i - 1) && is_letter_at(i + 1);
    const bool is_markup = contains(std::string_view("\\`*_[]|~#$!"), c) && !is_inner_underscore;
    // GitHub makes a link of a bare address.
    const bool is_in_address = line.compare(i, 3, "://") == 0 || (c == '.' && escaped.ends_with("www"));
    if (is_markup || is_in_address) escaped += '\\';
    escaped += c;
  }
  // GitHub finds mentions, references to issues and emoji in the rendered text, where no backslash is left. A
  // word joiner, which shows as nothing, keeps it from seeing them.
  static const RE2 mention_or_issue(R"((@|#|\b(?i:gh)-))");
  static const RE2 emoji(R"(:([\w+\\-]+:))");
  std::string html = html_text(escaped);
  RE2::GlobalReplace(&html, mention_or_issue, "\\1&#8288;");
  while (RE2::GlobalReplace(&html, emoji, ":&#8288;\\1") > 0) {
  }
  return html;
}

std::string markdown_block(std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{}text\n{}\n{}\n", fence, text, fence);
}

}  // namespace tonnage::report
