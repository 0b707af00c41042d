// Names and log text, made to stay text wherever they are shown.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace tonnage::report {

// As printable(), and what a CI's log would take for a workflow command is spelled \xNN too.
std::string inert(std::string_view text);

// The same for each line.
std::string inert_lines(std::string_view text);

// JSON that means the same, and can neither end a <script> element nor act as a workflow command.
std::string inert_json(const Json& value);

// For the content of an element, in HTML or Markdown.
std::string html_text(std::string_view text);

// Inert lines, without the two further characters that XML has no way to write.
std::string xml_lines(std::string_view text);

// One line that Markdown shows as it is.
std::string markdown_text(std::string_view text);

// A code block that no line of `text` can end.
std::string markdown_block(std::string_view text);

}  // namespace tonnage::report
