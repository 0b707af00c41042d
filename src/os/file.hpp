// Files. Every failure throws an Error that names the path and the cause.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/units.hpp"

namespace tonnage::os {

using Path = std::filesystem::path;

// Makes the error "cannot `action` 'path': cause", with the cause taken from errno by default.
Error system_error(std::string_view action, const Path& path, int code = errno);

enum class FileType { regular, directory, symlink, other };

struct FileInfo {
  FileType type = FileType::other;
  std::uint32_t mode = 0;  // the nine permission bits
  std::uint64_t size = 0;
  Timestamp modified;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t links = 0;
  Timestamp status_changed;  // ctime: no program can set it back, but a new link or mode also moves it

  [[nodiscard]] bool is_same_file(const FileInfo& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileInfo& other) const {
    return is_same_file(other) && std::tie(type, mode, size, modified) ==
                                      std::tie(other.type, other.mode, other.size, other.modified);
  }
};

enum class Links { follow, keep };

// Returns nothing when the path does not exist.
std::optional<FileInfo> info(const Path& path, Links links = Links::follow);

// An open file. Reads and writes at an offset are safe from many threads.
class File {
public:
  static std::optional<File> open_if_exists(const Path& path);
  static File open(const Path& path);
  // The file must exist, and not be a symlink.
  static File open_for_writing(const Path& path);
  // The file must not exist.
  static File create(const Path& path);
  // Opens an empty file that exists only to be locked, and creates it if need be.
  static File open_lock_file(const Path& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Fills `into` unless the file ends first. Returns the count read.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, MutableBytes into) const;
  // Reads from the current position to the end, so pipes and /proc work too. Throws past `limit` bytes.
  [[nodiscard]] std::string read_all(std::uint64_t limit) const;
  void write_at(std::uint64_t offset, Bytes bytes) const;
  // New space reads as zeros and takes no room on disk.
  void resize(std::uint64_t size) const;
  // Makes this file a copy of `source` that shares its blocks until either is changed: a reflink. Returns
  // false, and changes nothing, where the file system cannot.
  [[nodiscard]] bool try_clone(const File& source) const;
  // NFS reports a full disk or quota only when a file is closed, and a destructor cannot pass that on. So
  // every writer calls this before it trusts what it wrote. The file stays open, and keeps its locks.
  void flush() const;
  // Returns once the contents, or a directory's entries, would survive a power cut.
  void sync() const;
  // Waits for the exclusive lock of `slot`, and holds it until the file closes or the process dies. The file
  // must be open for writing. On NFS and SMB the lock excludes other machines too.
  void lock(std::uint32_t slot = 0) const;
  // Returns false if another holds the lock.
  [[nodiscard]] bool try_lock(std::uint32_t slot = 0) const;
  // This lock works on a directory too, but excludes only the processes of this machine.
  [[nodiscard]] bool try_lock_locally() const;
  [[nodiscard]] FileInfo info() const;

private:
  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}
  static File open_with(const Path& path, int flags, std::string_view action);

  int descriptor_;
  Path path_;
};

// Does File::flush for any descriptor. Returns false, with the cause in errno, if a write has failed.
[[nodiscard]] bool flush_descriptor(int descriptor);

// Readers see the old contents or the new. It creates the directory if need be, and does not wait for the
// disk.
void replace_file(const Path& path, std::string_view contents);

// Returns nothing when the file does not exist.
std::optional<std::string> read_file(const Path& path, std::uint64_t limit = 64 * mib);

}  // namespace tonnage::os
