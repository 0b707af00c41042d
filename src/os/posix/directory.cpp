#include "os/directory.hpp"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

namespace tonnage::os {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, std::string_view action, const Path& path) {
  if (error) throw system_error(action, path, error.value());
}

Path nearest_existing(const Path& path) {
  Path existing = fs::absolute(path);
  while (!info(existing)) existing = existing.parent_path();
  return existing;
}

}  // namespace

std::vector<DirectoryEntry> list_directory(const Path& directory) {
  std::vector<DirectoryEntry> entries;
  std::error_code error;
  for (fs::directory_iterator at(directory, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    std::error_code vanished;
    const bool is_symlink = at->is_symlink(vanished);
    entries.push_back({at->path().filename(), !is_symlink && at->is_directory(vanished), is_symlink});
  }
  if (error != std::errc::no_such_file_or_directory) check(error, "list", directory);
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  return entries;
}

bool refresh_directory(const Path& directory) {
  const int descriptor = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) ::close(descriptor);
  return descriptor >= 0;
}

bool make_directories(const Path& directory) {
  std::error_code error;
  const bool created = fs::create_directories(directory, error);
  check(error, "create the directory", directory);
  return created;
}

void make_real_directory(const Path& directory) {
  const auto found = info(directory, Links::keep);
  if (found && found->type == FileType::directory) return;
  if (found) remove_file(directory);
  make_directories(directory);
}

void copy_file(const Path& from, const Path& to) {
  remove_file(to);
  std::error_code error;
  fs::copy_file(from, to, error);
  check(error, "write", to);
}

void rename(const Path& from, const Path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  check(error, "write", to);
}

void remove_file(const Path& path) {
  std::error_code error;
  fs::remove(path, error);
  check(error, "remove", path);
}

bool remove_if_empty(const Path& directory) {
  return ::rmdir(directory.c_str()) == 0;
}

void remove_tree(const Path& path) noexcept {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error || !fs::is_directory(fs::symlink_status(path, error))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator at(path, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    remove_tree(at->path());
  }
  fs::remove(path, error);
}

void set_mode(const Path& path, std::uint32_t mode) {
  std::error_code error;
  fs::permissions(path, static_cast<fs::perms>(mode), error);
  check(error, "set the mode of", path);
}

void make_symlink(const std::string& target, const Path& path) {
  std::error_code error;
  fs::create_symlink(target, path, error);
  check(error, "create the symlink", path);
}

std::string read_symlink(const Path& path) {
  std::error_code error;
  std::string target = fs::read_symlink(path, error);
  check(error, "read the symlink", path);
  return target;
}

bool is_writable(const Path& directory) {
  return ::access(nearest_existing(directory).c_str(), W_OK | X_OK) == 0;
}

std::uint64_t free_space(const Path& path) {
  const Path existing = nearest_existing(path);
  std::error_code error;
  const fs::space_info space = fs::space(existing, error);
  check(error, "measure the free space of", existing);
  return space.available;
}

}  // namespace tonnage::os
