#include "os/scratch.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "os/directory.hpp"

namespace tonnage::os {
namespace {

constexpr std::size_t suffix_bytes = 4;

bool is_our_private_directory(const Path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & 0777) == S_IRWXU;
}

}  // namespace

Scratch::Scratch(const Path& parent, std::string_view prefix) {
  // Until it is locked, another process may take the new directory for a leftover.
  for (int attempt = 0; attempt < 8 && !lock_; ++attempt) {
    path_ = parent / (std::string(prefix) + random_hex(suffix_bytes));
    if (::mkdir(path_.c_str(), S_IRWXU) != 0) throw system_error("create a directory in", parent);
    lock_ = try_lock(path_);
  }
  if (!lock_) throw system_error("lock", path_);
}

// Empty when another process holds the directory, or has just removed it.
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
  // NFS cannot remove a directory that holds an open file. Whoever claims it meanwhile removes it too.
  lock_.reset();
  remove_tree(path_);
}

}  // namespace tonnage::os
