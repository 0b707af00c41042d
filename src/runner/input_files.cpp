#include "runner/input_files.hpp"

#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"
#include "store/format/tree.hpp"

namespace tonnage::runner {
namespace {

bool is_by_product(const os::Path& path) {
  // A .pyc file without a source beside it is the program itself, and so is an input.
  return path.filename() == ".git" || path.filename() == "__pycache__" ||
         (path.extension() == ".pyc" && os::info(os::Path(path).replace_extension(".py")));
}

class InputWalker {
public:
  InputWalker(const os::Path& directory, const std::string& pattern, const std::vector<os::Path>& excluded)
      : directory_(directory) {
    // Only the directory before the first wildcard is walked.
    const std::size_t wildcard =
        os::info(directory / pattern) ? std::string::npos : pattern.find_first_of("*?[");
    const std::size_t fixed =
        wildcard == std::string::npos ? pattern.size() : pattern.rfind('/', wildcard) + 1;
    top_ = pattern.substr(0, fixed);
    glob_ = pattern.substr(fixed);
    if (glob_.ends_with('/')) glob_.pop_back();
    for (const os::Path& one : excluded) {
      if (const auto found = os::info(one)) excluded_.push_back(*found);
    }
  }

  InputFiles list() && {
    const auto top = os::info(directory_ / top_);
    if (top && top->type == os::FileType::directory) walk(*top, "", glob_.empty());
    if (top && top->type != os::FileType::directory) add(top_, top);
    return std::move(listed_);
  }

private:
  // What lies in a directory that matches is an input too.
  void walk(const os::FileInfo& directory, const os::Path& below_top, bool is_matched) {
    os::check_interruption();
    above_.push_back(directory);
    std::string names;
    for (const os::DirectoryEntry& child : os::list_directory(directory_ / top_ / below_top)) {
      names.append(child.name).append("/");
      if (++entries_seen_ > store::max_tree_entries)
        throw Error(ErrorKind::usage, "it leads to more than {} files", store::max_tree_entries);
      const os::Path below = below_top / child.name;
      const os::Path path = directory_ / top_ / below;
      const bool matches = is_matched || os::glob_matches(glob_, below);
      std::error_code leads_nowhere;
      const bool is_directory =
          child.is_symlink ? std::filesystem::is_directory(path, leads_nowhere) : child.is_directory;
      if ((!matches && !is_directory) || is_by_product(path)) continue;
      const auto found = leads_nowhere ? std::nullopt : os::info(path);
      const auto is_same = [&](const os::FileInfo& other) { return found->is_same_file(other); };
      if (!found || !is_directory) {
        add(top_ / below, found);
      } else if (std::ranges::none_of(excluded_, is_same) && std::ranges::none_of(above_, is_same)) {
        walk(*found, below, matches);
      }
    }
    if (is_matched) listed_.traces[top_ / below_top] = {directory.modified, names};
    above_.pop_back();
  }

  void add(const os::Path& path, const std::optional<os::FileInfo>& found) {
    if (found && found->type != os::FileType::regular)
      throw Error(ErrorKind::usage, "{} is not a file or a directory", quote(path.native()));
    listed_.files.emplace(path, found);
    // Linking a file or making it executable moves this time too, and an export may do either.
    if (found && (found->mode & 0100) == 0)
      listed_.traces[path] = {found->status_changed, fmt::format("{} {}", found->mode, found->links)};
  }

  const os::Path& directory_;
  os::Path top_;
  std::string glob_;
  std::vector<os::FileInfo> excluded_;
  std::vector<os::FileInfo> above_;  // a symlink back to one of these would be a loop
  std::size_t entries_seen_ = 0;
  InputFiles listed_;
};

}  // namespace

InputFiles list_input_files(const std::string& pattern, const os::Path& directory,
                            const std::vector<os::Path>& excluded) {
  InputFiles listed;
  try {
    listed = InputWalker(directory, pattern, excluded).list();
  } catch (const Error& error) {
    throw error.within(fmt::format("the cache input {} cannot be read", quote(pattern)));
  }
  if (std::ranges::none_of(listed.files, [](const auto& file) { return file.second.has_value(); }))
    throw Error(ErrorKind::usage, "the cache input {} matches no file", quote(pattern));
  return listed;
}

}  // namespace tonnage::runner
