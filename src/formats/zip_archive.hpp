// Reads the members of a zip file, front to back. Internal to this folder.
#pragma once

#include <array>
#include <exception>
#include <memory>
#include <optional>

#include <archive.h>

#include "formats/input.hpp"

namespace tonnage::formats {

// Every function throws Malformed, or what the input throws.
class ZipArchive {
public:
  struct Member {
    std::string path;
    std::uint64_t offset = 0;  // of its bytes in the file
    std::uint64_t size = 0;
    bool is_compressed = false;
  };

  explicit ZipArchive(Input& input);

  // Empty after the last member.
  std::optional<Member> next();

  // The contents of the member that next() has just returned.
  std::string read(const Member& member, std::uint64_t limit);

private:
  void require(bool succeeded) const;

  static la_ssize_t on_read(archive* handle, void* self, const void** bytes);
  static la_int64_t on_seek(archive* handle, void* self, la_int64_t offset, int origin);

  Input& input_;
  std::uint64_t position_ = 0;
  std::uint64_t hidden_size_ = 0;  // this many bytes at the start read as zeros
  // PyTorch aligns each tensor to this size, so reading the header before one touches none of its bytes.
  std::array<std::uint8_t, 64> block_{};
  std::exception_ptr input_failure_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(), archive_read_free};
};

}  // namespace tonnage::formats
