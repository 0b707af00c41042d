// A command's output on disk and its end in memory, both of bounded size.
#pragma once

#include <optional>
#include <string>

#include "os/file.hpp"

namespace tonnage::runner {

// A log that cannot be written, as on a full disk, never fails the command.
class LogFile {
public:
  static constexpr std::uint64_t max_head_size = 64 * mib;
  static constexpr std::size_t tail_size = 256 * kib;

  // Replaces any earlier file, at the first step.
  explicit LogFile(os::Path path) : path_(std::move(path)) {}

  // Empty when there is no file.
  [[nodiscard]] std::string path() const { return file_ ? path_.native() : ""; }

  void append(std::string_view text);

  // The end of what was appended since the last call. A log that is past its limit gets that end too.
  std::string end_step();

private:
  void write(std::string_view text);

  os::Path path_;
  std::optional<os::File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t left_out_ = 0;
  std::string tail_;
};

}  // namespace tonnage::runner
