#include "runner/needed_outputs.hpp"

#include "base/text.hpp"
#include "runner/workspace.hpp"

namespace tonnage::runner {
namespace {

using Snapshot = std::map<std::string, os::FileInfo>;

enum class Modes { keep, make_read_only };

void take_snapshot(const os::Path& top, const os::Path& below, Modes modes, Snapshot& files) {
  const os::Path path = below.empty() ? top : top / below;
  const auto found = os::info(path, os::Links::keep);
  if (!found) return;
  // A file with another name, perhaps in the user's checkout, would become read-only there too.
  const bool is_own =
      found->type == os::FileType::directory || (found->type == os::FileType::regular && found->links == 1);
  if (modes == Modes::make_read_only && is_own) os::set_mode(path, found->mode & 0555);
  if (found->type != os::FileType::directory) {
    files[below] = *os::info(path, os::Links::keep);
    return;
  }
  for (const os::DirectoryEntry& entry : os::list_directory(path)) {
    // Python adds its bytecode wherever it may, and to root it may anywhere.
    if (entry.name != "__pycache__") take_snapshot(top, below / entry.name, modes, files);
  }
}

std::optional<std::string> find_changed_file(const Snapshot& before, const Snapshot& after) {
  const auto [old, fresh] = std::ranges::mismatch(before, after);
  if (old == before.end()) return fresh == after.end() ? std::nullopt : std::optional(fresh->first);
  return fresh == after.end() ? old->first : std::min(old->first, fresh->first);
}

}  // namespace

os::Path NeededOutputs::require_directory() {
  const std::scoped_lock lock(mutex_);
  try {
    if (const Fill fill = std::exchange(fill_, {})) {
      const os::Path directory = scratch_.emplace(make_outputs_scratch(parent_)).path() / "in";
      as_error([&] { fill(directory); });
      take_snapshot(directory, "", Modes::make_read_only, files_);
    }
  } catch (const Error& error) {
    failure_ = error.within("cannot provide the files of " + name_);
  }
  if (failure_) throw Error(*failure_);
  os::Path directory = scratch_->path() / "in";
  Snapshot current;
  take_snapshot(directory, "", Modes::keep, current);
  if (const auto changed = find_changed_file(files_, current)) {
    throw Error(ErrorKind::failed, "{} was changed in $IN, among the files of {}", quote(*changed), name_)
        .with_hint("$IN is read-only for every cell that needs it; copy a file to $TMPDIR to change it");
  }
  return directory;
}

void copy_outputs(const store::Source& outputs, const os::Path& from, const os::Path& to) {
  os::make_directories(to);
  for (const store::Entry& entry : outputs.tree.entries) {
    if (entry.type == store::EntryType::directory) os::make_directories(to / entry.path);
    if (entry.type == store::EntryType::symlink) os::make_symlink(entry.link_target, to / entry.path);
    if (entry.type == store::EntryType::file) os::copy_file(from / entry.path, to / entry.path);
  }
}

os::Path prepare_in_directory(const Needed& needed, const os::Path& links) {
  if (needed.size() == 1) return needed.begin()->second->require_directory();
  os::remove_tree(links);
  for (const auto& [text, outputs] : needed) {
    const os::Path link = links / path_of_name(text);
    os::make_directories(link.parent_path());
    os::make_symlink(outputs->require_directory(), link);
  }
  return links;
}

}  // namespace tonnage::runner
