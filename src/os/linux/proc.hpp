// Reads the kernel's text files under /proc and /sys. Internal to this folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/file.hpp"

namespace tonnage::os {

// Returns "" when the file is unreadable, because a process may end at any moment and containers hide files.
std::string read_kernel_file(const Path& path);

// Returns the rest of the first line that starts with `label`, without the separator and spaces.
std::string_view labelled_value(std::string_view text, std::string_view label);

std::optional<std::uint64_t> leading_number(std::string_view text);

struct ProcessStatus {
  std::uint64_t parent = 0;
  std::uint64_t resident_pages = 0;

  bool operator==(const ProcessStatus&) const = default;
};

// Parses /proc/PID/stat, in which a program's name may hold any character. Returns nothing if truncated.
std::optional<ProcessStatus> parse_process_status(std::string_view text);

// Returns how many cores a cgroup's cpu.max allows, rounded up, or nothing when it sets no limit.
std::optional<std::uint64_t> parse_cpu_quota(std::string_view text);

}  // namespace tonnage::os
