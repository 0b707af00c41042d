#include "formats/zip_archive.hpp"

#include <array>

#include "formats/table.hpp"

namespace tonnage::formats {

ZipArchive::ZipArchive(Input& input) : input_(input) {
  zlib_filefunc64_def functions{
      .zopen64_file = [](void* self, const void* /*name*/, int /*mode*/) { return self; },
      .zread_file = on_read,
      .ztell64_file = [](void* self, void* /*stream*/) -> ZPOS64_T {
        return static_cast<ZipArchive*>(self)->position_;
      },
      .zseek64_file = on_seek,
      .zclose_file = [](void* /*self*/, void* /*stream*/) { return 0; },
      .zerror_file = [](void* /*self*/, void* /*stream*/) { return 1; },
      .opaque = this,
  };
  handle_.reset(unzOpen2_64("", &functions));
  unz_global_info64 directory{};
  require(unzGetGlobalInfo64(handle_.get(), &directory) == UNZ_OK);
  if (directory.number_entry > max_tensors) throw Malformed("it has more than {} members", max_tensors);
  while (members_.size() < directory.number_entry) {
    unz_file_info64 info{};
    std::array<char, 512> path{};
    require(members_.empty() || unzGoToNextFile(handle_.get()) == UNZ_OK);
    require(unzGetCurrentFileInfo64(handle_.get(), &info, path.data(), path.size() - 1, nullptr, 0, nullptr,
                                    0) == UNZ_OK);
    members_.push_back({path.data(), info.uncompressed_size, info.compression_method != 0});
    require(unzGetFilePos64(handle_.get(), &members_.back().entry) == UNZ_OK);
  }
}

std::uint64_t ZipArchive::offset_of(const Member& member) {
  open(member);
  return unzGetCurrentFileZStreamPos64(handle_.get());
}

std::string ZipArchive::read(const Member& member, std::uint64_t limit) {
  if (member.size > limit) throw Malformed("a part of its table is over the limit of {}", format_size(limit));
  open(member);
  std::string contents(member.size, '\0');
  require(std::cmp_equal(unzReadCurrentFile(handle_.get(), contents.data(), contents.size()), member.size));
  return contents;
}

void ZipArchive::open(const Member& member) {
  require(unzGoToFilePos64(handle_.get(), &member.entry) == UNZ_OK &&
          unzOpenCurrentFile(handle_.get()) == UNZ_OK);
}

void ZipArchive::require(bool succeeded) const {
  if (input_failure_) std::rethrow_exception(input_failure_);
  if (!succeeded) throw Malformed("its zip directory is missing or broken");
}

// No exception may cross the library's frames.
uLong ZipArchive::on_read(void* self, void* /*stream*/, void* into, uLong size) {
  auto& archive = *static_cast<ZipArchive*>(self);
  try {
    archive.input_.read_into(archive.position_, {static_cast<std::uint8_t*>(into), size});
  } catch (...) {
    archive.input_failure_ = std::current_exception();
    return 0;
  }
  archive.position_ += size;
  return size;
}

long ZipArchive::on_seek(void* self, void* /*stream*/, ZPOS64_T offset, int origin) {
  auto& archive = *static_cast<ZipArchive*>(self);
  if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += archive.position_;
  if (origin == ZLIB_FILEFUNC_SEEK_END) offset += archive.input_.size();
  archive.position_ = offset;
  return 0;
}

}  // namespace tonnage::formats
