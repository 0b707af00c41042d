// Small operations on names and messages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tonnage {

std::string_view trim(std::string_view text);

// Changes ASCII letters only.
std::string to_lower(std::string_view text);

// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);

// Splits at commas, trims, and drops empty items: "a, b,,c" gives a, b and c.
std::vector<std::string> split_list(std::string_view text);

std::string replace_each(std::string_view text, std::string_view from, std::string_view to);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

// Joins at most `most` pieces and counts the rest, as in "a, b, c and 4 more".
std::string join_some(const std::vector<std::string>& pieces, std::size_t most = 8);

// Shortens a commit id or a digest for people to read.
std::string abbreviate(std::string_view hash);

// Returns "1 file", "2 files" and so on.
std::string count_of(std::uint64_t count, std::string_view noun);

// Both return nothing unless the whole of `text` is a decimal number.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// Returns a text file as UTF-8 without a byte order mark. Throws ErrorKind::usage if it is not text.
std::string as_utf8(const std::string& text, const std::string& file_name);

// Makes `text` one line, by writing control characters and bytes that are not UTF-8 as \xNN.
std::string printable(std::string_view text);

// Writes one character of each CI workflow command in `text` as \xNN, so that the runner ignores it.
std::string escape_ci_commands(std::string_view text);

// Returns printable(text) in single quotes.
std::string quote(std::string_view text);

// Quotes `text` as one word for a POSIX shell, for commands that are shown to be pasted.
std::string shell_word(std::string_view text);

// Returns the candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view typed, const std::vector<std::string>& candidates);

// All of `choices` if they fit in a few lines, and otherwise as many as do.
std::string list_choices(const std::vector<std::string>& choices);

// Returns the hint "did you mean 'x'?", or else a list of the candidates.
std::string suggest(std::string_view typed, const std::vector<std::string>& candidates);

// Refuses, with ErrorKind::usage, a name that is empty, over 512 bytes or not printable text.
void check_name(std::string_view what, std::string_view name);

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

}  // namespace tonnage
