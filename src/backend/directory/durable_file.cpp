#include "backend/directory/durable_file.hpp"

#include <libdeflate.h>

#include "os/directory.hpp"

namespace tonnage::backend {
namespace {

constexpr std::string_view unfinished_prefix = ".tonnage-unfinished-";

void sync_directory(const os::Path& directory) {
  if (const auto opened = os::File::open_if_exists(directory)) opened->sync();
}

// A directory survives a power cut only once its parent has been synced.
void create_durably(const os::Path& directory) {
  std::vector<os::Path> missing;
  for (os::Path at = directory; !os::info(at); at = at.parent_path()) missing.push_back(at);
  if (!missing.empty()) os::make_directories(directory);
  for (const os::Path& created : missing) sync_directory(created.parent_path());
}

// Creates the directory of `path`, opens the file there, and locks it while it still has that name.
os::File open_locked(const os::Path& path, os::File (*open)(const os::Path&), std::uint32_t slot = 0) {
  constexpr int attempts = 16;
  for (int attempt = 1;; ++attempt) {
    try {
      create_durably(path.parent_path());
      os::File file = open(path);
      file.lock(slot);
      if (const auto current = os::info(path); current && current->is_same_file(file.info())) return file;
    } catch (const Error&) {
      if (attempt >= attempts) throw;
      // Another machine may have removed or created a directory on the way.
      os::Path above;
      for (const os::Path& name : path.parent_path()) os::refresh_directory(above /= name);
    }
  }
}

}  // namespace

os::File lock_object(const os::Path& root, const Key& key) {
  // Every build on every machine must give a key the same slot, which std::hash does not promise.
  const std::uint32_t slot = libdeflate_crc32(0, key.data(), key.size());
  return open_locked(root / lock_file_name, os::File::open_lock_file, slot);
}

UnfinishedFile::UnfinishedFile(os::Path final_path)
    : final_path_(std::move(final_path)),
      path_(final_path_.parent_path() / (std::string(unfinished_prefix) + random_hex(8))),
      file_(open_locked(path_, os::File::create)) {}

UnfinishedFile::~UnfinishedFile() {
  if (file_) os::remove_tree(path_);
}

bool UnfinishedFile::is_named(std::string_view key) {
  return key.substr(key.rfind('/') + 1).starts_with(unfinished_prefix);
}

void UnfinishedFile::append(Bytes bytes) {
  file_->write_at(size_, bytes);
  size_ += bytes.size();
}

void UnfinishedFile::publish(Durability durability) {
  if (durability == Durability::required) file_->sync();
  file_->flush();
  os::rename(path_, final_path_);
  file_.reset();
  if (durability == Durability::required) sync_directory(final_path_.parent_path());
}

}  // namespace tonnage::backend
