#include "store/local/source.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"
#include "store/local/tables.hpp"

namespace tonnage::store {
namespace {

class Walker {
public:
  Walker(const os::Path& top, const SourceFilter& filter, Source& source) : top_(top), source_(source) {
    for (const os::Path& directory : filter.excluded_directories) {
      if (const auto found = os::info(directory)) excluded_.push_back(*found);
    }
  }

  void walk(const std::string& directory) {
    os::check_interruption();
    for (const os::DirectoryEntry& child : os::list_directory(top_ / directory)) {
      add(directory.empty() ? child.name : directory + "/" + child.name);
    }
  }

private:
  void add(const std::string& path) {
    std::vector<Entry>& entries = source_.tree.entries;
    if (entries.size() == max_tree_entries) {
      throw Error(ErrorKind::usage, "{} holds more than {} files", quote(top_.native()), max_tree_entries);
    }
    const auto found = os::info(top_ / path, os::Links::keep);
    if (!found) throw chunk::changed_while_read({top_ / path});
    const auto is_same = [&](const os::FileInfo& other) { return found->is_same_file(other); };
    if (os::Path(path).filename() == ".git" ||
        (found->type == os::FileType::directory && std::ranges::any_of(excluded_, is_same))) {
      source_.left_out.push_back(path);
    } else if (found->type == os::FileType::symlink) {
      entries.push_back(
          {.path = path, .type = EntryType::symlink, .link_target = os::read_symlink(top_ / path)});
    } else if (found->type != os::FileType::directory) {
      entries.push_back({.path = path});
    } else {
      entries.push_back({.path = path, .type = EntryType::directory, .mode = found->mode});
      walk(path);
    }
  }

  const os::Path& top_;
  Source& source_;
  std::vector<os::FileInfo> excluded_;
};

// Every link is judged before any entry changes, because one link may lead through another.
void turn_leaving_links_into_files(Source& source, const os::Path& top) {
  // git-annex keeps a checkout's large files in .git, behind symlinks.
  const auto leads_to_left_out = [&](const Entry& link) {
    std::error_code dangling;
    return !source.left_out.empty() && route_of(source.tree, link).target == nullptr &&
           std::filesystem::is_regular_file(top / link.path, dangling);
  };
  std::vector<Entry*> leaving;
  for (Entry& entry : source.tree.entries) {
    if (entry.type == EntryType::symlink && (!stays_inside(source.tree, entry) || leads_to_left_out(entry)))
      leaving.push_back(&entry);
  }
  for (Entry* entry : leaving) entry->type = EntryType::file;
}

void add_file(Source& source, Entry& entry, const os::Path& path) {
  const auto found = os::info(path);
  if (!found || found->type != os::FileType::regular) {
    if (entry.link_target.empty()) {
      throw Error(ErrorKind::usage, "{} is not a file, a directory or a symlink", quote(path.native()));
    }
    throw Error(ErrorKind::usage, "the symlink {} leaves the tree, and {} is not a file",
                quote(path.native()), quote(entry.link_target))
        .with_hint(
            "a link that leaves the tree is stored as the file it points to; remove it, or copy its target "
            "in");
  }
  if (!entry.link_target.empty()) source.from_outside.emplace(entry.path, entry.link_target);
  entry = {.path = entry.path, .mode = found->mode, .size = found->size};
  source.files.push_back({path, *found});
}

// Returns the table that it had to read, by path.
std::map<os::Path, formats::Table> add_lone_file(Source& source, const os::Path& path,
                                                 const os::FileInfo& info) {
  formats::Table table;
  if (info.type == os::FileType::regular && formats::may_describe_others(path.native())) {
    formats::FileInput input(path, info.size);
    table = formats::read_table(input);
  }
  std::set<os::Path> locations;
  for (const formats::ExternalTensor& external : table.external)
    locations.insert(os::Path(external.location).lexically_normal());
  std::set<std::string> paths = {path.filename()};
  for (const os::Path& below : locations) {
    std::error_code absent;
    if (below.empty() || below.is_absolute() || *below.begin() == ".." ||
        !std::filesystem::is_regular_file(path.parent_path() / below, absent))
      continue;
    for (os::Path at = below; !at.empty(); at = at.parent_path()) paths.insert(at);
  }
  for (const std::string& relative : paths) {
    const os::Path place = path.parent_path() / relative;
    Entry& entry = source.tree.entries.emplace_back(Entry{.path = relative});
    if (std::filesystem::is_directory(place)) {
      entry = {.path = relative, .type = EntryType::directory, .mode = os::info(place)->mode};
    } else {
      add_file(source, entry, place);
    }
  }
  return {{path, std::move(table)}};
}

// "./a/" means "a".
std::string as_in_a_tree(std::string pattern) {
  if (pattern.starts_with("./")) pattern.erase(0, 2);
  if (pattern.ends_with('/')) pattern.pop_back();
  return pattern;
}

}  // namespace

Source list_source(const os::Path& path, const SourceFilter& filter) {
  const auto top = os::info(path);
  if (!top) throw Error(ErrorKind::usage, "{} does not exist", quote(path.native()));
  Source source;
  std::map<os::Path, formats::Table> known_tables;
  if (top->type != os::FileType::directory) {
    known_tables = add_lone_file(source, path, *top);
  } else {
    Walker(path, filter, source).walk("");
    std::ranges::sort(source.tree.entries, {}, &Entry::path);
    turn_leaving_links_into_files(source, path);
    if (const auto unmatched = keep_matching(source.tree, filter.patterns); !unmatched.empty()) {
      throw Error(ErrorKind::usage, "nothing matches {}", quote(unmatched.front()));
    }
    for (Entry& entry : source.tree.entries) {
      if (entry.type == EntryType::file) add_file(source, entry, path / entry.path);
    }
  }
  if (source.tree.total_size() > max_artifact_size) {
    throw Error(ErrorKind::usage, "{} is larger than the limit of {}", quote(path.native()),
                format_size(max_artifact_size));
  }
  source.tables = add_cut_points(source.files, known_tables);
  return source;
}

Tree digest_source(const Source& source) {
  const std::vector<chunk::ScannedFile> scanned = chunk::scan_files(source.files);
  Tree tree = source.tree;
  auto next = scanned.begin();
  for (Entry& entry : tree.entries) {
    if (entry.type == EntryType::file) entry.digest = (next++)->digest;
  }
  return tree;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& path) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return os::glob_matches(as_in_a_tree(pattern), path); });
}

std::vector<std::string> keep_matching(Tree& tree, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return {};
  std::vector<std::string> unmatched;
  std::vector<const Entry*> wanted;
  for (const std::string& pattern : patterns) {
    const std::string bare = as_in_a_tree(pattern);
    const std::size_t count_before = wanted.size();
    for (const Entry& entry : tree.entries) {
      if (os::glob_matches(bare, entry.path)) wanted.push_back(&entry);
    }
    if (wanted.size() == count_before) unmatched.push_back(pattern);
  }

  std::set<const Entry*> visited;
  std::set<std::string, std::less<>> kept;
  const auto keep = [&](std::string_view path) {
    while (!path.empty() && kept.emplace(path).second) path = parent_of(path);
  };
  while (!wanted.empty()) {
    const Entry& entry = *wanted.back();
    wanted.pop_back();
    if (!visited.insert(&entry).second) continue;
    keep(entry.path);
    // A kept symlink is of no use without what it points to, nor a directory without what it holds.
    const LinkRoute route = entry.type == EntryType::symlink ? route_of(tree, entry) : LinkRoute();
    for (const Entry* passed : route.passed) keep(passed->path);
    if (route.target != nullptr) wanted.push_back(route.target);
    const std::string inside = entry.path + "/";
    for (auto held = std::ranges::lower_bound(tree.entries, inside, {}, &Entry::path);
         held != tree.entries.end() && held->path.starts_with(inside); ++held) {
      wanted.push_back(&*held);
    }
  }
  std::erase_if(tree.entries, [&](const Entry& entry) { return !kept.contains(entry.path); });
  return unmatched;
}

}  // namespace tonnage::store
