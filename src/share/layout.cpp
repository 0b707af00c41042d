#include "share/layout.hpp"

#include <map>

#include "base/text.hpp"
#include "os/file.hpp"
#include "store/read/contents.hpp"

namespace tonnage::share {
namespace {

store::Tree with_links_as_files(const store::Tree& stored) {
  store::Tree tree = stored;
  for (store::Entry& entry : tree.entries) {
    const store::Entry* file = entry.type == store::EntryType::symlink ? file_behind(stored, entry) : nullptr;
    if (file == nullptr) continue;
    const std::string path = entry.path;
    entry = *file;
    entry.path = path;
  }
  return tree;
}

void flatten(store::Tree& tree) {
  std::map<std::string, store::Entry> by_name;
  for (const store::Entry& entry : tree.entries) {
    if (entry.type != store::EntryType::file) continue;
    const auto& [name, first] = *by_name.try_emplace(os::Path(entry.path).filename(), entry).first;
    // One copy serves for equal files, such as a symlink and its target.
    if (first.digest == entry.digest && first.mode == entry.mode) continue;
    throw Error(ErrorKind::usage, "{} and {} would both be {} in a flat zip", quote(first.path),
                quote(entry.path), quote(name))
        .with_hint("choose between them with --only, or share plain files");
  }
  tree.entries.clear();
  for (auto& [name, entry] : by_name) tree.entries.emplace_back(std::move(entry)).path = name;
}

void check_shared_names(const store::Tree& tree, const std::string& manifest_name) {
  if (tree.find(manifest_name) != nullptr) {
    throw Error(ErrorKind::usage, "it has a {} of its own", quote(manifest_name))
        .with_hint("give tonnage's another name, as with `--manifest tonnage-manifest.json`");
  }
  for (const store::Entry& entry : tree.entries) {
    // Neither a manifest nor a bucket could spell it.
    if (printable(entry.path) == entry.path) continue;
    throw Error(ErrorKind::usage, "the name {} is not printable UTF-8 text", quote(entry.path))
        .with_hint("leave it out with --only, or use `tonnage pull`");
  }
}

}  // namespace

ShareLayout lay_out(const store::Root& root, const ShareOptions& options) {
  ShareLayout layout{.tree = store::select_files(
                         {.header = root.header, .tree = with_links_as_files(root.tree)}, options.only)};
  const auto is_link = [](const store::Entry& entry) { return entry.type == store::EntryType::symlink; };
  for (const store::Entry& entry : layout.tree.entries) {
    if (is_link(entry)) layout.left_out.push_back(entry.path);
  }
  std::erase_if(layout.tree.entries, is_link);
  if (options.zip) flatten(layout.tree);
  check_shared_names(layout.tree, options.manifest_name);
  return layout;
}

}  // namespace tonnage::share
