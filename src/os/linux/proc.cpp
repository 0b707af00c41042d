#include "os/linux/proc.hpp"

#include "base/text.hpp"

namespace tonnage::os {

std::string read_kernel_file(const Path& path) {
  try {
    return read_file(path).value_or("");
  } catch (const Error&) {
    return "";
  }
}

std::string_view labelled_value(std::string_view text, std::string_view label) {
  for (std::string_view line : split(text, '\n')) {
    if (!line.starts_with(label)) continue;
    line.remove_prefix(label.size());
    return line.substr(std::min(line.find_first_not_of(" \t:"), line.size()));
  }
  return {};
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  return parse_unsigned(text.substr(0, text.find_first_not_of("0123456789")));
}

std::optional<ProcessStatus> parse_process_status(std::string_view text) {
  // These indexes count from the field after the program's name.
  constexpr std::size_t parent_field = 1;
  constexpr std::size_t resident_pages_field = 21;
  const auto fields = split(trim(split(text, ')').back()), ' ');
  if (fields.size() <= resident_pages_field) return std::nullopt;
  return ProcessStatus{parse_unsigned(fields[parent_field]).value_or(0),
                       parse_unsigned(fields[resident_pages_field]).value_or(0)};
}

std::optional<std::uint64_t> parse_cpu_quota(std::string_view text) {
  const auto quota = leading_number(text);
  const std::uint64_t period = leading_number(split(text, ' ').back()).value_or(0);
  if (!quota || period == 0) return std::nullopt;
  return *quota / period + (*quota % period > 0 ? 1 : 0);
}

}  // namespace tonnage::os
