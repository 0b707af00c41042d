#include "base/text.hpp"

#include <charconv>
#include <cmath>
#include <filesystem>
#include <numeric>

#include <fmt/format.h>
#include <re2/re2.h>
#include <utf8cpp/utf8.h>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace tonnage {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substituted = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({substituted, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string hex_escape(std::string_view bytes) {
  return fmt::format("\\x{:02x}", fmt::join(bytes_of(bytes), "\\x"));
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view piece : split(text, ',')) {
    if (!trim(piece).empty()) items.emplace_back(trim(piece));
  }
  return items;
}

std::string replace_each(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  replaced.reserve(text.size());
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size())) {
    replaced.append(text.substr(0, at)).append(to);
  }
  replaced += text;
  return replaced;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string join_some(const std::vector<std::string>& pieces, std::size_t most) {
  if (pieces.size() <= most) return join(pieces, ", ");
  return fmt::format("{} and {} more", fmt::join(pieces.data(), pieces.data() + most, ", "),
                     pieces.size() - most);
}

std::string abbreviate(std::string_view hash) {
  constexpr std::size_t digits = 12;
  return std::string(hash.substr(0, digits));
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string as_utf8(const std::string& text, const std::string& file_name) {
  std::string utf8 = text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
  if (const bool is_little = text.starts_with("\xff\xfe"); is_little || text.starts_with("\xfe\xff")) {
    std::u16string units;
    for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
      const auto unit = load_unaligned<char16_t>(&bytes_of(text)[at]);
      units += is_little ? unit : static_cast<char16_t>(unit << 8 | unit >> 8);
    }
    best_effort([&] { utf8 = as_error([&] { return std::filesystem::path(units).string(); }); });
  }
  if (contains(utf8, '\0'))
    throw Error(ErrorKind::usage, "{} is not text", file_name).with_hint("save it as UTF-8");
  return utf8;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char* at = text.begin(); at != text.end();) {
    const char* const invalid = utf8::find_invalid(at, text.end());
    while (at != invalid) {
      const char* const start = at;
      const char32_t code = utf8::unchecked::next(at);
      const std::string_view character(start, at);
      shown += code < 0x20 || (code >= 0x7f && code < 0xa0) ? hex_escape(character) : character;
    }
    if (at != text.end()) shown += hex_escape({at++, 1});
  }
  return shown;
}

std::string escape_ci_commands(std::string_view text) {
  std::string escaped(text);
  if (text.find("::") == std::string_view::npos && text.find("##") == std::string_view::npos) return escaped;
  // GitHub skips any kind of space before `::`. It finds its older `##[` anywhere in a line, as Azure
  // Pipelines and TeamCity do their own forms.
  static const RE2 colons(R"(((?:^|[\r\n])[^\r\n!-~]*)::)", RE2::Latin1);
  static const RE2 bracket(R"((##(?:vso|teamcity)?)\[)", RE2::Latin1);
  RE2::GlobalReplace(&escaped, colons, R"(\1\\x3a:)");
  RE2::GlobalReplace(&escaped, bracket, R"(\1\\x5b)");
  return escaped;
}

std::string quote(std::string_view text) {
  return fmt::format("'{}'", printable(text));
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(std::string_view("_-+./:@,="), c);
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), R"('\'')"));
}

std::optional<std::string> nearest(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string wanted = to_lower(typed);
  std::optional<std::string> best;
  std::size_t best_distance = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::string lowered = to_lower(candidate);
    // A name without its owner, or a model without its config, counts as a near miss.
    const bool partial = lowered.ends_with("/" + wanted) || lowered.starts_with(wanted + "/");
    const std::size_t distance = partial ? 2 : edit_distance(wanted, lowered);
    if (distance < best_distance) std::tie(best, best_distance) = std::tie(candidate, distance);
  }
  return best;
}

std::string list_choices(const std::vector<std::string>& choices) {
  constexpr std::size_t most_bytes = 400;
  std::size_t count = 0;
  for (std::size_t size = 0; count < choices.size(); ++count) {
    size += choices[count].size() + 2;
    if (count > 0 && size > most_bytes) break;
  }
  return printable(join_some(choices, count));
}

std::string suggest(std::string_view typed, const std::vector<std::string>& candidates) {
  if (const auto best = nearest(typed, candidates)) return fmt::format("did you mean {}?", quote(*best));
  if (candidates.empty()) return "";
  return "choose from " + list_choices(candidates);
}

void check_name(std::string_view what, std::string_view name) {
  constexpr std::size_t longest = 512;
  if (trim(name).empty()) throw Error(ErrorKind::usage, "the {} is empty", what);
  if (name.size() > longest) throw Error(ErrorKind::usage, "the {} is longer than {} bytes", what, longest);
  if (printable(name) != name) {
    throw Error(ErrorKind::usage, "the {} {} is not printable UTF-8 text", what, quote(name));
  }
}

}  // namespace tonnage
