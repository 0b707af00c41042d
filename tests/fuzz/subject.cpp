#include "subject.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

#include <sys/mman.h>
#include <unistd.h>

#include "base/text.hpp"

namespace tonnage::fuzz {

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

bool is_printable(std::string_view text) {
  return printable(text) == text;
}

std::pair<std::string, std::string> split_first_line(std::string_view input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return {std::string(input), ""};
  return {std::string(input.substr(0, end)), std::string(input.substr(end + 1))};
}

void set_file_variable(const std::string& variable, std::string_view contents) {
  static std::map<std::string, int> descriptors;
  if (!descriptors.contains(variable)) {
    descriptors[variable] = ::memfd_create(variable.c_str(), 0);
    ::setenv(variable.c_str(), fmt::format("/proc/self/fd/{}", descriptors[variable]).c_str(), 1);
  }
  const int file = descriptors[variable];
  require(::ftruncate(file, 0) == 0 &&
              ::pwrite(file, contents.data(), contents.size(), 0) == std::ssize(contents),
          "a file in memory can be written");
}

}  // namespace tonnage::fuzz
