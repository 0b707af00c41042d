// The end of a failed command's output, and the part of it that explains the failure.
#pragma once

#include <string>
#include <vector>

namespace tonnage::diagnose {

using Lines = std::vector<std::string>;

std::string without_colours(std::string_view output);

// As a terminal would show them: without colours, overwritten progress bars or blank lines. Each is
// printable and of bounded length.
Lines visible_lines(std::string_view output);

Lines last_lines(const Lines& lines, std::size_t count);

struct Complaint {
  Lines lines;            // those in which to look for the cause, the most telling last
  std::string exception;  // the line that ends Python's traceback, if the command died of one
  Lines evidence;         // that line, and the frame before it
};

// Earlier output often holds errors that the command got over, and those must not be blamed.
Complaint find_complaint(Lines lines, bool may_be_python);

}  // namespace tonnage::diagnose
