// The directory that a pull writes to. Files are built in a hidden directory inside it, and take their
// names only when all are whole. No symlink in it is ever followed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/directory.hpp"
#include "store/format/tree.hpp"

namespace tonnage::store {

class Target {
public:
  // Changes nothing yet. Refuses, with ErrorKind::usage, a tree that would replace a directory's contents.
  Target(os::Path directory, const Tree& tree);

  [[nodiscard]] const os::Path& directory() const { return directory_; }

  [[nodiscard]] std::size_t entry_count() const { return existing_.size(); }

  // What is already on disk at the path of entry `index`.
  [[nodiscard]] const std::optional<os::FileInfo>& existing(std::size_t index) const {
    return existing_[index];
  }
  [[nodiscard]] os::Path final_path(std::size_t index) const {
    return directory_ / tree_.entries[index].path;
  }

  // Files and directories beside the tree's that are not part of it.
  [[nodiscard]] const std::vector<std::string>& others() const { return others_; }

  // Creates the listed files, full of zeros. Refuses at once when `bytes_needed` cannot fit.
  void stage(const std::vector<std::size_t>& files, std::uint64_t bytes_needed);
  [[nodiscard]] os::Path staged_path(std::size_t index) const;

  // What interrupted pulls left in this directory. It is removed when the result is destroyed.
  [[nodiscard]] std::vector<os::Scratch> claim_leftovers() const;

  // Whether a path in the directory is part of what a pull is staging, or has left.
  static bool is_staging(std::string_view path);

  // Leaves the staged files for the next pull to claim.
  void keep_for_later();

  // Gives the staged files their names, and creates the tree's directories and symlinks.
  void publish();

private:
  void find_others(const std::string& path);

  os::Path directory_;
  const Tree& tree_;
  std::vector<std::optional<os::FileInfo>> existing_;
  std::vector<std::string> others_;
  std::vector<std::size_t> staged_;
  std::optional<os::Scratch> staging_;
};

}  // namespace tonnage::store
