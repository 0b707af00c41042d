#include "store/local/other_files.hpp"

#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"
#include "store/local/source.hpp"

namespace tonnage::store {
namespace {

bool is_store(const os::Path& directory) {
  return os::info(directory / keys::format_marker) &&
         (os::info(directory / main_scope) || os::info(directory / keys::untrusted_scopes) ||
          os::info(directory / keys::deletion_lists));
}

bool is_among(const os::FileInfo& found, const std::vector<os::Path>& paths) {
  return std::ranges::any_of(paths, [&](const os::Path& path) {
    std::optional<os::FileInfo> other;
    best_effort([&] { other = os::info(path); });
    return other && other->is_same_file(found);
  });
}

class Deleter {
public:
  Deleter(const os::Path& top, const Tree& tree, const std::vector<std::string>& patterns,
          const std::vector<os::Path>& spared)
      : top_(top), tree_(tree), patterns_(patterns), spared_(spared) {}

  // `prefix` is empty, or a directory's path and a slash.
  void delete_in(const std::string& prefix, bool is_selected) {
    const os::FileInfo directory = *os::info(top_ / prefix);
    for (const os::DirectoryEntry& child : os::list_directory(top_ / prefix)) {
      os::check_interruption();
      const std::string path = prefix + child.name;
      if (must_stay(child, top_ / path, directory)) continue;
      const bool is_child_selected = is_selected || matches_any(patterns_, path);
      if (child.is_directory) delete_in(path + "/", is_child_selected);
      if (!is_child_selected || tree_.find(path) != nullptr) continue;
      if (child.is_directory && !os::list_directory(top_ / path).empty()) continue;
      const bool is_locked = (directory.mode & 0200) == 0;
      if (is_locked) os::set_mode(top_ / prefix, directory.mode | 0200);
      os::remove_file(top_ / path);
      if (is_locked) os::set_mode(top_ / prefix, directory.mode);
      deleted_.push_back(child.is_directory ? path + "/" : path);
    }
  }

  std::vector<std::string> deleted() && { return std::move(deleted_); }

private:
  // A symlink to a directory that stays is kept too, since the user may know that directory by its name.
  [[nodiscard]] bool must_stay(const os::DirectoryEntry& child, const os::Path& path,
                               const os::FileInfo& parent) const {
    if (child.name == ".git" || child.name == ".tonnage" || child.name.starts_with(".tonnage-")) return true;
    std::error_code unreachable;
    if (!std::filesystem::is_directory(path, unreachable)) return false;
    const os::FileInfo found = *os::info(path);
    return is_among(found, spared_) || is_store(path) ||
           (child.is_directory && found.device != parent.device);
  }

  const os::Path& top_;
  const Tree& tree_;
  const std::vector<std::string>& patterns_;
  const std::vector<os::Path>& spared_;
  std::vector<std::string> deleted_;
};

}  // namespace

void refuse_to_delete_in(const os::Path& directory, const std::vector<os::Path>& spared) {
  if (!os::info(directory)) return;
  bool must_stay = false;
  for (os::Path above = std::filesystem::canonical(directory); above.has_relative_path();
       above = above.parent_path())
    must_stay =
        must_stay || above.filename() == ".git" || is_store(above) || is_among(*os::info(above), spared);
  if (!must_stay) return;
  throw Error(ErrorKind::usage,
              "{} belongs to Git, to a store or to tonnage, so nothing in it may be deleted",
              quote(directory.native()))
      .with_hint("pull into another directory");
}

std::vector<std::string> delete_other_files(const os::Path& directory, const Tree& tree,
                                            const std::vector<std::string>& patterns,
                                            const std::vector<os::Path>& spared) {
  Deleter deleter(directory, tree, patterns, spared);
  deleter.delete_in("", patterns.empty());
  return std::move(deleter).deleted();
}

}  // namespace tonnage::store
