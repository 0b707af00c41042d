#include "formats/zip_archive.hpp"

#include <utility>

#include <archive_entry.h>

#include "os/locale.hpp"

namespace tonnage::formats {

ZipArchive::ZipArchive(Input& input) : input_(input) {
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

std::optional<ZipArchive::Member> ZipArchive::next() {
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

std::string ZipArchive::read(const Member& member, std::uint64_t limit) {
  if (member.size > limit) throw Malformed("a part of its table is over the limit of {}", format_size(limit));
  if (!member.is_compressed) return input_.read(member.offset, member.size, limit);
  std::string contents(member.size, '\0');
  require(std::cmp_equal(archive_read_data(handle_.get(), contents.data(), contents.size()), member.size));
  return contents;
}

void ZipArchive::require(bool succeeded) const {
  if (input_failure_) std::rethrow_exception(input_failure_);
  if (!succeeded) throw Malformed("its zip directory is missing or broken");
}

// An exception must not cross libarchive's C frames, so it waits for require().
la_ssize_t ZipArchive::on_read(archive* /*handle*/, void* self, const void** bytes) {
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

la_int64_t ZipArchive::on_seek(archive* /*handle*/, void* self, la_int64_t offset, int origin) {
  auto& zip = *static_cast<ZipArchive*>(self);
  if (origin != SEEK_CUR) zip.position_ = origin == SEEK_END ? zip.input_.size() : 0;
  return static_cast<la_int64_t>(zip.position_ += offset);
}

}  // namespace tonnage::formats
