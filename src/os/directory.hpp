// Directories and their entries. Every failure throws an Error that names the path and the cause.
#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"

namespace tonnage::os {

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;  // false for a symlink to one
  bool is_symlink = false;
};

// Sorted by name. Empty when the directory is absent.
std::vector<DirectoryEntry> list_directory(const Path& directory);

// NFS remembers for up to a minute which names a directory has and lacks. This makes it ask the server again.
// Returns false when the directory is absent, or cannot be opened.
bool refresh_directory(const Path& directory);

// Creates the missing parents too. Returns whether anything was created.
bool make_directories(const Path& directory);

// Replaces a file or a symlink that is in the way, so that nothing written below it lands elsewhere.
void make_real_directory(const Path& directory);

// Copies what `from` is or points to. Replaces `to` itself, never what that points to.
void copy_file(const Path& from, const Path& to);

// Atomically replaces `to`.
void rename(const Path& from, const Path& to);

// Removes a file or a symlink, if it is there.
void remove_file(const Path& path);

// Returns whether the directory was empty, and so is gone.
bool remove_if_empty(const Path& directory);

// Removes as much as it can, read-only directories included, and follows no symlink.
void remove_tree(const Path& path) noexcept;

void set_mode(const Path& path, std::uint32_t mode);
void make_symlink(const std::string& target, const Path& path);
std::string read_symlink(const Path& path);

// Whether this user could create files in `directory`, or create it.
bool is_writable(const Path& directory);

// Bytes available on the volume that holds `path`, or would hold it.
std::uint64_t free_space(const Path& path);

}  // namespace tonnage::os
