#include "os/file.hpp"

#include <array>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "os/directory.hpp"

namespace tonnage::os {
namespace {

bool means_absent(int code) {
  return code == ENOENT || code == ENOTDIR;
}

FileType type_of(mode_t mode) {
  if (S_ISREG(mode)) return FileType::regular;
  if (S_ISDIR(mode)) return FileType::directory;
  return S_ISLNK(mode) ? FileType::symlink : FileType::other;
}

FileInfo describe(const struct stat& status) {
  const auto time_of = [](const timespec& time) {
    return Timestamp(std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_nsec / 1000));
  };
  return {.type = type_of(status.st_mode),
          .mode = status.st_mode & 0777,
          .size = static_cast<std::uint64_t>(status.st_size),
          .modified = time_of(status.st_mtim),
          .device = status.st_dev,
          .inode = status.st_ino,
          .links = status.st_nlink,
          .status_changed = time_of(status.st_ctim)};
}

int lock_slot(int descriptor, int command, std::uint32_t slot) {
  // SMB's locks also block reads and writes, so the slots lie beyond the end of any file.
  constexpr off_t first_slot = off_t{1} << 60;
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first_slot + slot, .l_len = 1
  };
  return ::fcntl(descriptor, command, &range);
}

}  // namespace

Error system_error(std::string_view action, const Path& path, int code) {
  return {ErrorKind::failed, "cannot {} {}: {}", action, quote(path.native()),
          std::generic_category().message(code)};
}

std::optional<FileInfo> info(const Path& path, Links links) {
  struct stat status {};
  const int flags = links == Links::keep ? AT_SYMLINK_NOFOLLOW : 0;
  if (::fstatat(AT_FDCWD, path.c_str(), &status, flags) == 0) return describe(status);
  if (means_absent(errno)) return std::nullopt;
  throw system_error("read", path);
}

std::optional<File> File::open_if_exists(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) return File(descriptor, path);
  if (means_absent(errno)) return std::nullopt;
  throw system_error("read", path);
}

File File::open_with(const Path& path, int flags, std::string_view action) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) throw system_error(action, path);
  return {descriptor, path};
}

File File::open(const Path& path) {
  return open_with(path, O_RDONLY, "read");
}

File File::open_for_writing(const Path& path) {
  return open_with(path, O_RDWR | O_NOFOLLOW, "write");
}

File File::create(const Path& path) {
  return open_with(path, O_RDWR | O_CREAT | O_EXCL, "create");
}

File File::open_lock_file(const Path& path) {
  return open_with(path, O_RDWR | O_CREAT | O_NOFOLLOW, "lock");
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::size_t File::read_at(std::uint64_t offset, MutableBytes into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count =
        ::pread(descriptor_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) throw system_error("read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string File::read_all(std::uint64_t limit) const {
  std::string contents;
  std::array<char, 64 * kib> block;
  while (contents.size() <= limit) {
    const ssize_t count = ::read(descriptor_, block.data(), block.size());
    if (count < 0) throw system_error("read", path_);
    if (count == 0) return contents;
    contents.append(block.data(), count);
  }
  throw Error(ErrorKind::failed, "{} is larger than the limit of {}", quote(path_.native()),
              format_size(limit));
}

void File::write_at(std::uint64_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) throw system_error("write", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::resize(std::uint64_t size) const {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw system_error("write", path_);
}

void File::flush() const {
  if (!flush_descriptor(descriptor_)) throw system_error("write", path_);
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) throw system_error("write", path_);
}

void File::lock(std::uint32_t slot) const {
  if (lock_slot(descriptor_, F_OFD_SETLKW, slot) != 0) throw system_error("lock", path_);
}

bool File::try_lock(std::uint32_t slot) const {
  if (lock_slot(descriptor_, F_OFD_SETLK, slot) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw system_error("lock", path_);
}

bool File::try_lock_locally() const {
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
}

FileInfo File::info() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) throw system_error("read", path_);
  return describe(status);
}

// Closing any copy of a descriptor sends its writes to the server.
bool flush_descriptor(int descriptor) {
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && ::close(copy) == 0;
}

void replace_file(const Path& path, std::string_view contents) {
  make_directories(path.parent_path());
  const Path partial = path.parent_path() / (".partial-" + random_hex(8));
  try {
    const File file = File::create(partial);
    file.write_at(0, bytes_of(contents));
    file.flush();
    os::rename(partial, path);
  } catch (const Error&) {
    remove_tree(partial);
    throw;
  }
}

std::optional<std::string> read_file(const Path& path, std::uint64_t limit) {
  const auto file = File::open_if_exists(path);
  return file ? std::optional(file->read_all(limit)) : std::nullopt;
}

}  // namespace tonnage::os
