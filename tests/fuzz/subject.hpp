// What a fuzz target is made of. An input's first byte picks a subject, which is given the rest.
//
// The target NAME is a line in CMakeLists.txt and the file NAME.cpp, which defines
// `std::vector<Subject> NAME_subjects()`. Append to that list: a kept corpus knows a subject only by its
// position.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace tonnage::fuzz {

// One parser, or a few that read the same kind of input.
struct Subject {
  // Any exception that leaves it is a fault.
  void (*check)(std::string_view input);
  std::vector<std::string> seeds;
};

// Aborts, so that libFuzzer keeps the input, unless the promise holds.
void require(bool holds, std::string_view promise);

// Empty when `parse` refuses its input, which it may do only with an Error of the given kind.
template <typename Parse>
auto accepted(ErrorKind refusal, const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    // Stored data may also claim to be from a later version.
    if (error.kind() != refusal && (refusal != ErrorKind::damaged || error.kind() != ErrorKind::unsupported))
      throw;
    return std::nullopt;
  }
}

bool is_printable(std::string_view text);

// What stands before and after the first line end.
std::pair<std::string, std::string> split_first_line(std::string_view input);

// Points an environment variable at a file in memory, for the parsers that open their own input.
void set_file_variable(const std::string& variable, std::string_view contents);

}  // namespace tonnage::fuzz
