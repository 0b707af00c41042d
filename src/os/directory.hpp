// Directories, their entries and globs. Every failure throws an Error that names the path and the cause.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace tonnage::os {

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;  // false for a symlink to one
  bool is_symlink = false;
};

// Returns the entries sorted by name, or none when the directory is absent.
std::vector<DirectoryEntry> list_directory(const Path& directory);

// Makes NFS ask the server again which names a directory has, since it caches that for up to a minute.
// Returns false when the directory is absent, or cannot be opened.
bool refresh_directory(const Path& directory);

// Creates the missing parents too. Returns whether anything was created.
bool make_directories(const Path& directory);

// Replaces a file or a symlink that is in the way, so that nothing written below it lands elsewhere.
void make_real_directory(const Path& directory);

// Follows a symlink at `from`. A symlink at `to` is replaced, and its target is left alone.
void copy_file(const Path& from, const Path& to);

// Atomically replaces `to`.
void rename(const Path& from, const Path& to);

// Removes a file or a symlink, if it is there.
void remove_file(const Path& path);

// Returns whether the directory was removed.
bool remove_if_empty(const Path& directory);

// Removes as much as it can, read-only directories included, and follows no symlink.
void remove_tree(const Path& path) noexcept;

void set_mode(const Path& path, std::uint32_t mode);
void make_symlink(const std::string& target, const Path& path);
std::string read_symlink(const Path& path);

// Returns whether this user could create files in `directory`, or create it.
bool is_writable(const Path& directory);

// Returns the bytes available on the volume that holds `path`, or would hold it.
std::uint64_t free_space(const Path& path);

// Matches a shell-style pattern, in which * and ? also match a slash and a leading dot, and **/ may match
// nothing. A name also matches itself, whatever brackets it holds.
bool glob_matches(const std::string& pattern, const std::string& name);

// A private directory that is removed on destruction. It holds a file named .lock, which is locked while it
// is in use, so that a later process on any machine can tell whether its owner was killed.
class Scratch {
public:
  // Creates `parent`/`prefix`XXXXXXXX.
  Scratch(const Path& parent, std::string_view prefix);

  // Takes over the directories that dead processes of this user left under the same parent and prefix.
  static std::vector<Scratch> claim_abandoned(const Path& parent, std::string_view prefix);

  // Returns whether a Scratch with this prefix could have the name `name`.
  static bool is_named(std::string_view name, std::string_view prefix);

  Scratch(Scratch&& other) noexcept;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch();

  [[nodiscard]] const Path& path() const { return path_; }

  // Leaves the directory for a later claim_abandoned.
  void abandon() { lock_.reset(); }

private:
  struct Lock {
    File directory;  // older versions of tonnage check only this lock before they clear /tmp
    File file;
  };

  Scratch(Path path, Lock lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  static std::optional<Lock> try_lock(const Path& path);

  Path path_;
  std::optional<Lock> lock_;
};

}  // namespace tonnage::os
