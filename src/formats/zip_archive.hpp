// The members of a zip file, found without reading their bytes. Internal to this folder.
#pragma once

#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include <archive.h>
#include <archive_entry.h>

#include "base/units.hpp"
#include "formats/input.hpp"
#include "os/environment.hpp"

namespace tonnage::formats {

// Reads the members of a zip file, front to back. Every function throws Malformed, or what the input throws.
class ZipArchive {
public:
  struct Member {
    std::string path;
    std::uint64_t offset = 0;  // of its bytes in the file
    std::uint64_t size = 0;
    bool is_compressed = false;
  };

  explicit ZipArchive(Input& input) : input_(input) {
    archive_read_support_format_zip_seekable(handle_.get());
    archive_read_set_seek_callback(handle_.get(), on_seek);
    const auto on_skip = [](archive* handle, void* self, la_int64_t count) {
      return on_seek(handle, self, count, SEEK_CUR), count;
    };
    // libarchive searches the last 16 KiB for the zip's end record, and would download weights for that.
    // PyTorch writes no comment after the record, so the search is shown only the last 512 bytes.
    hidden_size_ = input.size() - std::min<std::uint64_t>(input.size(), 512);
    require(archive_read_open2(handle_.get(), this, nullptr, on_read, on_skip, nullptr) == ARCHIVE_OK);
    hidden_size_ = 0;
  }

  // Returns nothing after the last member.
  std::optional<Member> next() {
    archive_entry* header = nullptr;
    int status = ARCHIVE_OK;
    os::with_utf8_locale([&] { status = archive_read_next_header(handle_.get(), &header); });
    if (status == ARCHIVE_EOF) return std::nullopt;
    require(status >= ARCHIVE_WARN);
    const char* path = archive_entry_pathname(header);
    return Member{path != nullptr ? path : "",
                  static_cast<std::uint64_t>(archive_filter_bytes(handle_.get(), 0)),
                  static_cast<std::uint64_t>(archive_entry_size(header)),
                  !std::string_view(archive_format_name(handle_.get())).ends_with("(uncompressed)")};
  }

  // Reads the member that next() has just returned.
  std::string read(const Member& member, std::uint64_t limit) {
    if (member.size > limit)
      throw Malformed("a part of its table is over the limit of {}", format_size(limit));
    if (!member.is_compressed) return input_.read(member.offset, member.size, limit);
    std::string contents(member.size, '\0');
    require(std::cmp_equal(archive_read_data(handle_.get(), contents.data(), contents.size()), member.size));
    return contents;
  }

private:
  void require(bool succeeded) const {
    if (input_failure_) std::rethrow_exception(input_failure_);
    if (!succeeded) throw Malformed("its zip directory is missing or broken");
  }

  // An exception must not cross libarchive's C frames, so it is stored for require() to rethrow.
  static la_ssize_t on_read(archive* /*handle*/, void* self, const void** bytes) {
    auto& zip = *static_cast<ZipArchive*>(self);
    if (zip.position_ >= zip.input_.size()) return 0;
    const MutableBytes into = MutableBytes(zip.block_)
                                  .first(std::min(zip.block_.size() - zip.position_ % zip.block_.size(),
                                                  zip.input_.size() - zip.position_));
    try {
      zip.block_ = {};
      if (zip.position_ >= zip.hidden_size_) zip.input_.read_into(zip.position_, into);
    } catch (...) {
      zip.input_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    zip.position_ += into.size();
    *bytes = into.data();
    return std::ssize(into);
  }

  static la_int64_t on_seek(archive* /*handle*/, void* self, la_int64_t offset, int origin) {
    auto& zip = *static_cast<ZipArchive*>(self);
    if (origin != SEEK_CUR) zip.position_ = origin == SEEK_END ? zip.input_.size() : 0;
    return static_cast<la_int64_t>(zip.position_ += offset);
  }

  Input& input_;
  std::uint64_t position_ = 0;
  std::uint64_t hidden_size_ = 0;  // this many bytes at the start read as zeros
  // PyTorch aligns each tensor to this size, so reading the header before one touches none of its bytes.
  std::array<std::uint8_t, 64> block_{};
  std::exception_ptr input_failure_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(), archive_read_free};
};

}  // namespace tonnage::formats
