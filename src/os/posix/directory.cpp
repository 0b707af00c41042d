#include "os/directory.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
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

// fnmatch needs at least one directory to match "**/", so the pattern is also tried without it. Only the
// first few occurrences are treated so, because each doubles the tries.
bool matches_from(const std::string& pattern, const std::string& name, std::size_t from = 0,
                  int tries_left = 4) {
  constexpr std::string_view any_directories = "**/";
  const std::size_t at = pattern.find(any_directories, from);
  if (at == std::string::npos || tries_left == 0) return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  return matches_from(pattern, name, at + any_directories.size(), tries_left - 1) ||
         matches_from(std::string(pattern).erase(at, any_directories.size()), name, at, tries_left - 1);
}

constexpr std::size_t suffix_bytes = 4;

bool is_our_private_directory(const Path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & 0777) == S_IRWXU;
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

bool glob_matches(const std::string& pattern, const std::string& name) {
  return pattern == name || matches_from(pattern, name);
}

Scratch::Scratch(const Path& parent, std::string_view prefix) {
  // Retry, because until the new directory is locked another process may remove it as abandoned.
  for (int attempt = 0; attempt < 8 && !lock_; ++attempt) {
    path_ = parent / (std::string(prefix) + random_hex(suffix_bytes));
    if (::mkdir(path_.c_str(), S_IRWXU) != 0) throw system_error("create a directory in", parent);
    lock_ = try_lock(path_);
  }
  if (!lock_) throw system_error("lock", path_);
}

// Returns nothing when another process holds the directory, or has just removed it.
std::optional<Scratch::Lock> Scratch::try_lock(const Path& path) {
  auto directory = File::open_if_exists(path);
  if (!directory || !directory->try_lock_locally()) return std::nullopt;
  try {
    File file = File::open_lock_file(path / ".lock");
    if (!file.try_lock() || !info(path / ".lock")) return std::nullopt;
    return Lock{*std::move(directory), std::move(file)};
  } catch (const Error&) {
    if (info(path)) throw;
    return std::nullopt;
  }
}

bool Scratch::is_named(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && name.size() == prefix.size() + 2 * suffix_bytes &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string_view::npos;
}

std::vector<Scratch> Scratch::claim_abandoned(const Path& parent, std::string_view prefix) {
  std::vector<Scratch> claimed;
  for (const DirectoryEntry& entry : list_directory(parent)) {
    const Path path = parent / entry.name;
    if (!is_named(entry.name, prefix) || !is_our_private_directory(path)) continue;
    best_effort([&] {
      if (auto lock = try_lock(path)) claimed.push_back(Scratch(path, std::move(*lock)));
    });
  }
  return claimed;
}

Scratch::Scratch(Scratch&& other) noexcept
    : path_(std::move(other.path_)), lock_(std::exchange(other.lock_, std::nullopt)) {}

Scratch::~Scratch() {
  if (!lock_) return;
  // Unlock first, because NFS cannot remove a directory that holds an open file. If another process claims
  // the directory meanwhile, it removes it too.
  lock_.reset();
  remove_tree(path_);
}

}  // namespace tonnage::os
