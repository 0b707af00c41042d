// What follows the @ of NAME@REF.
#pragma once

#include <string>

namespace tonnage::cli {

struct Reference {
  enum class Kind { none, latest, previous, run_or_tag, run, tag, commit, digest };

  Kind kind = Kind::none;
  std::string value;
  std::string scope;  // if it is not empty, only that scope is searched

  // Throws ErrorKind::usage.
  static Reference parse(const std::string& text);

  // Whether `text` could not be a run or a tag.
  static bool is_keyword(const std::string& text);

  // A whole digest means the same bytes whatever a store says.
  [[nodiscard]] bool is_whole_digest() const { return kind == Kind::digest && value.size() == 64; }
  [[nodiscard]] bool is_empty() const { return kind == Kind::none && scope.empty(); }
};

// Splits at the last @, unless that starts the text. The second part is empty if there is none.
std::pair<std::string, std::string> split_at_reference(const std::string& text);

}  // namespace tonnage::cli
