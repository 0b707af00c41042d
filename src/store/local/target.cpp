#include "store/local/target.hpp"

#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"

namespace tonnage::store {
namespace {

constexpr std::string_view staging_prefix = ".tonnage-pull-";

bool is_directory(const std::optional<os::FileInfo>& found) {
  return found && found->type == os::FileType::directory;
}

}  // namespace

Target::Target(os::Path directory, const Tree& tree)
    : directory_(std::move(directory)), tree_(tree), existing_(tree.entries.size()) {
  const auto top = os::info(directory_);
  if (!top) return;
  if (!is_directory(top)) throw Error(ErrorKind::usage, "{} is not a directory", quote(directory_.native()));
  find_others("");
  for (std::size_t i = 0; i < existing_.size(); ++i) {
    const Entry& entry = tree.entries[i];
    const Entry* parent = tree.find(parent_of(entry.path));
    // A path below an existing symlink would lead to a file outside the target.
    if (parent != nullptr && !is_directory(existing_[parent - tree.entries.data()])) continue;
    existing_[i] = os::info(final_path(i), os::Links::keep);
    if (!is_directory(existing_[i])) continue;
    if (entry.type == EntryType::directory) {
      find_others(entry.path + "/");
    } else if (!os::list_directory(final_path(i)).empty()) {
      throw Error(ErrorKind::usage, "{} is a directory, and the artifact has a file there",
                  quote(final_path(i).native()))
          .with_hint("move it away, or pull into another directory");
    }
  }
}

void Target::find_others(const std::string& path) {
  for (const os::DirectoryEntry& child : os::list_directory(directory_ / path)) {
    if (tree_.find(path + child.name) != nullptr || os::Scratch::is_named(child.name, staging_prefix))
      continue;
    others_.push_back(path + child.name + (child.is_directory ? "/" : ""));
  }
}

void Target::stage(const std::vector<std::size_t>& files, std::uint64_t bytes_needed) {
  if (const std::uint64_t available = os::free_space(directory_); bytes_needed > available) {
    throw Error(ErrorKind::failed, "no space left for {}: it needs {}, and the disk has {} free",
                quote(directory_.native()), format_size(bytes_needed), format_size(available));
  }
  os::make_directories(directory_);
  staging_.emplace(directory_, staging_prefix);
  staged_ = files;
  for (const std::size_t index : staged_) {
    os::check_interruption();
    try {
      const os::File file = os::File::create(staged_path(index));
      file.resize(tree_.entries[index].size);
      file.flush();
    } catch (const Error& error) {
      throw error.within(quote(final_path(index).native()));
    }
  }
}

os::Path Target::staged_path(std::size_t index) const {
  return staging_->path() / std::to_string(index);
}

std::vector<os::Scratch> Target::claim_leftovers() const {
  return os::Scratch::claim_abandoned(directory_, staging_prefix);
}

bool Target::is_staging(std::string_view path) {
  return os::Scratch::is_named(split(path, '/').front(), staging_prefix);
}

void Target::keep_for_later() {
  staging_->abandon();
}

void Target::publish() {
  std::vector<std::size_t> moving = staged_;
  for (const std::size_t index : staged_) os::set_mode(staged_path(index), tree_.entries[index].mode);
  for (std::size_t i = 0; i < existing_.size(); ++i) {
    const Entry& entry = tree_.entries[i];
    if (entry.type == EntryType::directory) {
      os::make_real_directory(final_path(i));
      os::set_mode(final_path(i), entry.mode | 0700);
    } else if (entry.type == EntryType::symlink) {
      os::make_symlink(entry.link_target, staged_path(i));
      moving.push_back(i);
    }
  }
  for (const std::size_t index : moving) {
    if (is_directory(existing_[index])) os::remove_file(final_path(index));
    os::rename(staged_path(index), final_path(index));
  }
  // Directories get their modes last, and the innermost first, because a mode may forbid writing or entering.
  for (std::size_t i = existing_.size(); i-- > 0;) {
    if (tree_.entries[i].type == EntryType::directory) os::set_mode(final_path(i), tree_.entries[i].mode);
  }
}

}  // namespace tonnage::store
