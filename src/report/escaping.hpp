// Names and log text, made to stay text wherever they are shown.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace tonnage::report {

// Works like printable(), and also escapes anything that a CI's log would take for a workflow command.
std::string escape_line(std::string_view text);

// Applies escape_line to each line.
std::string escape_lines(std::string_view text);

// Returns equivalent JSON that can neither end a <script> element nor act as a workflow command.
std::string escape_json(const Json& value);

// Escapes the content of an element, in HTML or Markdown.
std::string html_text(std::string_view text);

// Works like escape_lines, and also escapes U+FFFE and U+FFFF, which XML has no way to write.
std::string xml_lines(std::string_view text);

// Returns one line that Markdown shows literally.
std::string markdown_text(std::string_view text);

// Returns a code block that no line of `text` can end.
std::string markdown_block(std::string_view text);

}  // namespace tonnage::report
