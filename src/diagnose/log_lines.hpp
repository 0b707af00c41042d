// The end of a failed command's output, and the part of it that explains the failure.
#pragma once

#include <string>
#include <vector>

namespace tonnage::diagnose {

using Lines = std::vector<std::string>;

std::string without_colours(std::string_view output);

// Returns the lines as a terminal would show them, without colours, overwritten progress bars or blank lines.
// Each is printable and of bounded length.
Lines visible_lines(std::string_view output);

Lines last_lines(const Lines& lines, std::size_t count);

struct ErrorOutput {
  Lines lines;            // where to look for the cause, with the likeliest last
  std::string exception;  // the line that ends Python's traceback, if the command died of one
  Lines evidence;         // that line, and the frame before it
};

// Finds the lines that explain the failure. Earlier errors that the command recovered from are left out.
ErrorOutput find_error_output(Lines lines, bool may_be_python);

}  // namespace tonnage::diagnose
