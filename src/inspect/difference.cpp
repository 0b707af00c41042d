#include "inspect/difference.hpp"

#include <set>

#include "base/thread_pool.hpp"
#include "inspect/pairing.hpp"
#include "inspect/side.hpp"

namespace tonnage::inspect {
namespace {

using store::Entry;
using store::EntryType;

// A file, a symlink or an empty directory. A directory that holds something shows in what it holds.
struct Item {
  const Entry* entry;
  const File* file;  // null unless it is one
};

std::vector<Item> items_of(const Subject& subject) {
  std::set<std::string_view> parents;
  for (const Entry& entry : subject.tree().entries) parents.insert(store::parent_of(entry.path));
  std::vector<Item> items;
  const File* next_file = subject.files().data();
  for (const Entry& entry : subject.tree().entries) {
    if (!parents.contains(entry.path))
      items.push_back({&entry, entry.type == EntryType::file ? next_file++ : nullptr});
  }
  return items;
}

std::string type_of(const Entry& entry) {
  if (entry.type == EntryType::symlink) return "link to " + entry.link_target;
  return entry.type == EntryType::directory ? "directory" : fmt::format("mode {:03o}", entry.mode);
}

Pairing pair_items(const std::vector<Item>& old_items, const std::vector<Item>& new_items) {
  Pairing pairing(old_items.size(), new_items.size());
  const auto pair_by = [&](const std::function<std::optional<std::string>(const Entry&)>& key) {
    pairing.pair_by([&](std::size_t i) { return key(*old_items[i].entry); },
                    [&](std::size_t i) { return key(*new_items[i].entry); });
  };
  if (old_items.size() == 1 && new_items.size() == 1) pairing.pair(0, 0);
  pair_by([](const Entry& entry) { return entry.path; });
  pair_by(
      [](const Entry& entry) { return entry.size > 0 ? std::optional(entry.digest.hex()) : std::nullopt; });
  return pairing;
}

class Comparison {
public:
  Comparison(Subject& before, Subject& after)
      : before_(before),
        after_(after),
        old_items_(items_of(before)),
        new_items_(items_of(after)),
        pairing_(pair_items(old_items_, new_items_)) {
    for (const File& file : before.files()) {
      for (const Piece& piece : file.pieces) known_.insert(piece.digest);
    }
    read_tables_of_changed_files();
  }

  Difference run() {
    // A few at once hide a bucket's latency.
    std::vector<std::optional<FileChange>> changes(new_items_.size());
    parallel_for(changes.size(), 6, [&](std::size_t i) { changes[i] = compare_item(i); });
    Difference difference{before_.label(), after_.label(), before_.tree().total_size(),
                          after_.tree().total_size()};
    difference.exact_ranges = before_.root() == nullptr && after_.root() == nullptr;
    for (auto& change : changes) {
      if (change) difference.files.push_back(*std::move(change));
    }
    difference.unchanged_files = changes.size() - difference.files.size();
    for (const std::size_t index : pairing_.old_left()) {
      const Entry& old = *old_items_[index].entry;
      difference.files.push_back(
          {{.change = Change::removed, .name = old.path, .type = type_of(old), .old_bytes = old.size}});
    }
    for (const File& file : after_.files()) {
      for (const Piece& piece : file.pieces)
        difference.new_bytes +=
            !piece.is_zeros() && known_.insert(piece.digest).second ? piece.span.size() : 0;
    }
    return difference;
  }

private:
  static bool are_unlike_files(const Item& old, const Item& item) {
    return old.file != nullptr && item.file != nullptr && old.entry->digest != item.entry->digest;
  }

  void read_tables_of_changed_files() {
    std::set<const File*> changed;
    for (std::size_t i = 0; i < new_items_.size(); ++i) {
      const auto partner = pairing_.partner_of(i);
      if (partner && are_unlike_files(old_items_[*partner], new_items_[i]))
        changed.insert({old_items_[*partner].file, new_items_[i].file});
    }
    if (changed.empty()) return;
    const std::array subjects = {&before_, &after_};
    parallel_for(subjects.size(), subjects.size(), [&](std::size_t i) {
      subjects[i]->read_tables([&](const File& file) { return changed.contains(&file); });
    });
  }

  [[nodiscard]] std::optional<FileChange> compare_item(std::size_t index) const {
    const Item& item = new_items_[index];
    FileChange change{{.change = Change::added,
                       .name = item.entry->path,
                       .type = type_of(*item.entry),
                       .bytes = item.entry->size}};
    if (item.file != nullptr) change.new_bytes = count_new_bytes(*item.file, item.file->whole(), known_);
    const auto partner = pairing_.partner_of(index);
    if (!partner) return change;

    const Item& old = old_items_[*partner];
    change.change = Change::changed;
    change.old_bytes = old.entry->size;
    if (old.entry->path != change.name) change.old_name = old.entry->path;
    if (type_of(*old.entry) != change.type) change.old_type = type_of(*old.entry);
    if (are_unlike_files(old, item) && compare_contents(*old.file, *item.file, change)) return change;
    const bool are_lone_files = old_items_.size() == 1 && new_items_.size() == 1;
    if (!change.old_name.empty() && !are_lone_files) {
      change.change = Change::renamed;
    } else if (change.old_type.empty()) {
      return std::nullopt;
    } else if (old.file != nullptr && item.file != nullptr) {
      change.change = Change::mode;
    }
    return change;
  }

  // Returns whether they differ.
  bool compare_contents(const File& old, const File& file, FileChange& change) const {
    Side before(before_, old);
    Side after(after_, file);
    change.format = file.table.format;
    change.problem = file.table.problem.empty() ? old.table.problem : file.table.problem;
    if (old.table.tensors.empty() || file.table.tensors.empty()) {
      change.ranges = compare_ranges(before, old.whole(), after, file.whole());
    } else {
      compare_tensors(before, after, known_, change);
    }
    // A digest follows the cuts, so it differs for the same bytes after another cutter or ONNX model cut
    // them.
    const bool may_be_equal =
        change.tensors.empty() && old.cut_points != file.cut_points && change.old_bytes == change.bytes;
    if (!may_be_equal || !have_same_stream(before, after)) return true;
    change.ranges.clear();
    return false;
  }

  static bool have_same_stream(Side& a, Side& b) {
    const Span whole = a.file().whole();
    // The first step is short, because a header is what most likely differs.
    for (Span part{0, 4 * kib}; part.begin < whole.end; part = {part.end, part.end + 8 * mib}) {
      if (a.read(overlap(part, whole)) != b.read(overlap(part, whole))) return false;
    }
    return true;
  }

  Subject& before_;
  Subject& after_;
  const std::vector<Item> old_items_;
  const std::vector<Item> new_items_;
  const Pairing pairing_;
  DigestSet known_;
};

}  // namespace

Difference compare(Subject& before, Subject& after) {
  return Comparison(before, after).run();
}

}  // namespace tonnage::inspect
