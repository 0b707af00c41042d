// The members of a zip file. Internal to this folder.
#pragma once

#include <exception>
#include <memory>
#include <vector>

#include <minizip/unzip.h>

#include "formats/input.hpp"

namespace tonnage::formats {

// Every member throws Malformed, or what the input throws.
class ZipArchive {
public:
  struct Member {
    std::string path;
    std::uint64_t size = 0;
    bool is_compressed = false;
    unz64_file_pos entry{};
  };

  explicit ZipArchive(Input& input);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  // Where its bytes start in the file.
  std::uint64_t offset_of(const Member& member);

  std::string read(const Member& member, std::uint64_t limit);

private:
  void open(const Member& member);
  void require(bool succeeded) const;

  static uLong on_read(void* self, void* stream, void* into, uLong size);
  static long on_seek(void* self, void* stream, ZPOS64_T offset, int origin);

  Input& input_;
  std::uint64_t position_ = 0;
  std::exception_ptr input_failure_;
  std::unique_ptr<void, decltype(&unzClose)> handle_{nullptr, unzClose};
  std::vector<Member> members_;
};

}  // namespace tonnage::formats
