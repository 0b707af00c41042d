// The file operations of a directory store, safe beside other processes and across power cuts.
//
// A directory is removed with its last object, so at any step another process may take one away.
#pragma once

#include <optional>

#include "backend/backend.hpp"
#include "os/file.hpp"

namespace tonnage::backend {

// The file at the top of a store in which its locks are taken. It is not an object, and is never removed.
inline constexpr std::string_view lock_file_name = ".tonnage-lock";

// Held while the object is swapped or removed. It excludes other machines too. Creates `root` if need be.
os::File lock_object(const os::Path& root, const Key& key);

// A file that takes its final name only when it is whole. It is locked while its writer lives.
class UnfinishedFile {
public:
  explicit UnfinishedFile(os::Path final_path);
  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;
  ~UnfinishedFile();

  // Whether `key` is the temporary name of such a file.
  static bool is_named(std::string_view key);

  void append(Bytes bytes);
  void publish(Durability durability);

  [[nodiscard]] std::uint64_t size() const { return size_; }

private:
  os::Path final_path_;
  os::Path path_;
  std::optional<os::File> file_;  // until it is published
  std::uint64_t size_ = 0;
};

}  // namespace tonnage::backend
