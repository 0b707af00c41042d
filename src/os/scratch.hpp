// A private directory that does not outlive its process, even one that is killed outright.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace tonnage::os {

// Removed on destruction. It is locked while in use, so a later process can tell the leftovers of a
// killed one from the directory of a live one, also from another machine. It holds a file named .lock.
class Scratch {
public:
  // Creates `parent`/`prefix`XXXXXXXX.
  Scratch(const Path& parent, std::string_view prefix);

  // Takes over what dead processes of this user left under the same parent and prefix.
  static std::vector<Scratch> claim_abandoned(const Path& parent, std::string_view prefix);

  // Whether `name` is one that a Scratch with this prefix could have.
  static bool is_named(std::string_view name, std::string_view prefix);

  Scratch(Scratch&& other) noexcept;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch();

  [[nodiscard]] const Path& path() const { return path_; }

  // Leaves the directory for a later claim_abandoned.
  void abandon() { lock_.reset(); }

private:
  struct Lock {
    File directory;  // the only lock that an older tonnage heeds before it clears /tmp
    File file;
  };

  Scratch(Path path, Lock lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  static std::optional<Lock> try_lock(const Path& path);

  Path path_;
  std::optional<Lock> lock_;
};

}  // namespace tonnage::os
