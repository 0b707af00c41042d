// Reads the kernel's text files under /proc and /sys. Internal to this folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/file.hpp"

namespace tonnage::os {

// Empty when unreadable: processes end, and containers hide files, at any moment.
std::string read_kernel_file(const Path& path);

// The rest of the first line that starts with `label`, less the separator and spaces.
std::string_view labelled_value(std::string_view text, std::string_view label);

// The number that `text` starts with.
std::optional<std::uint64_t> leading_number(std::string_view text);

struct ProcessStatus {
  std::uint64_t parent = 0;
  std::uint64_t resident_pages = 0;

  bool operator==(const ProcessStatus&) const = default;
};

// From /proc/PID/stat, where a program's name may hold any character. Empty when it is cut short.
std::optional<ProcessStatus> parse_process_status(std::string_view text);

// How many cores a cgroup's cpu.max allows, rounded up. Empty when it sets no limit.
std::optional<std::uint64_t> parse_cpu_quota(std::string_view text);

}  // namespace tonnage::os
