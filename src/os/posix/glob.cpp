#include "os/glob.hpp"

#include <fnmatch.h>

namespace tonnage::os {
namespace {

// To fnmatch "**/" is any directories but at least one, so each is tried without too. Only the first few
// are, because the tries double each time.
bool matches_from(const std::string& pattern, const std::string& name, std::size_t from = 0,
                  int tries_left = 4) {
  constexpr std::string_view any_directories = "**/";
  const std::size_t at = pattern.find(any_directories, from);
  if (at == std::string::npos || tries_left == 0) return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  return matches_from(pattern, name, at + any_directories.size(), tries_left - 1) ||
         matches_from(std::string(pattern).erase(at, any_directories.size()), name, at, tries_left - 1);
}

}  // namespace

bool glob_matches(const std::string& pattern, const std::string& name) {
  return pattern == name || matches_from(pattern, name);
}

}  // namespace tonnage::os
