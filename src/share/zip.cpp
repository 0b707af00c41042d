#include <archive.h>
#include <archive_entry.h>

#include "os/environment.hpp"
#include "share/destination.hpp"

namespace tonnage::share {
namespace {

// Written in one pass. libarchive turns to Zip64 where a size, an offset or the count needs it.
class ZipFile final : public Destination {
public:
  ZipFile(FilePlace place, std::uint64_t size_hint, Timestamp modified)
      : place_(std::move(place)),
        upload_(place_.parent->begin_upload(place_.name, size_hint)),
        modified_(std::chrono::system_clock::to_time_t(modified)) {
    if (!archive_) throw std::bad_alloc();
    check(archive_write_set_format_zip(archive_.get()));
    // Deflate saves little on weights, and would be the slowest step by far.
    check(archive_write_zip_set_compression_store(archive_.get()));
    // No buffering, and no padding at the end.
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(archive_write_open(archive_.get(), this, nullptr, &ZipFile::on_output, nullptr));
  }

  // Freeing an archive completes it, and that output must go nowhere.
  ~ZipFile() override { upload_.reset(); }

  void add(const store::Entry& file, const Producer& produce) override {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(),
                                                                          &archive_entry_free);
    if (!header) throw std::bad_alloc();
    archive_entry_set_pathname(header.get(), file.path.c_str());
    archive_entry_set_mode(header.get(), AE_IFREG | file.mode);
    archive_entry_set_size(header.get(), static_cast<la_int64_t>(file.size));
    archive_entry_set_mtime(header.get(), modified_, 0);
    // In any other locale, libarchive does not mark the name as UTF-8.
    os::with_utf8_locale([&] { check(archive_write_header(archive_.get(), header.get())); });
    produce([&](Bytes bytes) { check(archive_write_data(archive_.get(), bytes.data(), bytes.size())); });
    check(archive_write_finish_entry(archive_.get()));
  }

  void finish() override {
    check(archive_write_close(archive_.get()));
    upload_->finish();
  }

private:
  // An exception must not cross libarchive's C frames, so it waits for check().
  static la_ssize_t on_output(archive* /*unused*/, void* self, const void* data, std::size_t size) {
    ZipFile& zip = *static_cast<ZipFile*>(self);
    try {
      if (zip.upload_ && !zip.failure_) zip.upload_->append({static_cast<const std::uint8_t*>(data), size});
    } catch (...) {
      zip.failure_ = std::current_exception();
    }
    return static_cast<la_ssize_t>(size);
  }

  void check(la_ssize_t result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (result >= ARCHIVE_OK) return;
    const char* cause = archive_error_string(archive_.get());
    throw Error(ErrorKind::failed, "cannot write the zip: {}", cause != nullptr ? cause : "unknown cause");
  }

  FilePlace place_;
  std::unique_ptr<backend::Upload> upload_;
  std::time_t modified_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), &archive_write_free};
};

}  // namespace

std::unique_ptr<Destination> open_zip(const std::string& target, const store::Tree& tree,
                                      Timestamp modified) {
  return std::make_unique<ZipFile>(open_file_place(target), tree.total_size(), modified);
}

}  // namespace tonnage::share
