// One set of files in the cache, in a directory that is named after their digest:
//
//   files/    what the user is given
//   contents  the digest and place of each of their chunks
//   seal      a digest of the files' sizes, times and inodes, taken when their bytes were known to be right
//   used      their size as text; its time says when they were last fetched
#pragma once

#include "store/read/borrow.hpp"

namespace tonnage::store {

// All but the const members need the copy's lock, which Cache::open takes.
class CachedCopy {
public:
  explicit CachedCopy(os::Path directory, std::optional<os::File> lock = std::nullopt)
      : directory_(std::move(directory)), lock_(std::move(lock)) {}

  [[nodiscard]] os::Path files() const { return directory_ / "files"; }

  // Returns whether the files are right, and if so counts them as used. While the seal holds, that takes a
  // look at each file and no read. Otherwise they are hashed, and sealed again if they pass.
  bool check();

  // Counts the copy as used, and leaves nothing in files() that `tree` lacks. Then `pull` fills files() and
  // returns their contents, and the copy is sealed.
  void fill(const Tree& tree, const std::function<Contents()>& pull);

  void remove();

  // Empty if the copy was never filled, or its list is damaged.
  [[nodiscard]] std::optional<Contents> read_contents() const;

  [[nodiscard]] std::uint64_t read_size() const;
  [[nodiscard]] Timestamp last_used() const;

private:
  struct Stamps;

  bool verify_and_seal(const Stamps& stamps);
  void seal(const Stamps& stamps, const std::string& boot);

  os::Path directory_;
  std::optional<os::File> lock_;  // absent in a cache that cannot be written
};

}  // namespace tonnage::store
