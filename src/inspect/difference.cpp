#include "inspect/difference.hpp"

#include <set>

#include "base/thread_pool.hpp"
#include "inspect/pairing.hpp"
#include "inspect/side.hpp"

namespace tonnage::inspect {
namespace {

using store::Entry;
using store::EntryType;

// A file, a symlink or an empty directory. Any other directory is compared through what it holds.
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

// Describes the change of an item, except for its contents.
FileChange outline(const Item* old, const Item* fresh) {
  const Entry& entry = *(fresh != nullptr ? fresh : old)->entry;
  FileChange change{{.change = Change::changed, .name = entry.path, .type = type_of(entry)}};
  if (old == nullptr) change.change = Change::added;
  if (fresh == nullptr) change.change = Change::removed;
  if (fresh != nullptr) change.bytes = entry.size;
  if (old == nullptr) return change;
  change.old_bytes = old->entry->size;
  if (old->entry->path != change.name) change.old_name = old->entry->path;
  if (type_of(*old->entry) != change.type) change.old_type = type_of(*old->entry);
  return change;
}

std::vector<FilePair> pair_files(const Subject& before, const Subject& after) {
  const std::vector<Item> old_items = items_of(before);
  const std::vector<Item> new_items = items_of(after);
  const Pairing pairing = pair_items(old_items, new_items);
  std::vector<FilePair> pairs;
  for (std::size_t i = 0; i < new_items.size(); ++i) {
    const Item* old = pairing.partner_of(i) ? &old_items[*pairing.partner_of(i)] : nullptr;
    pairs.push_back({old != nullptr ? old->file : nullptr, new_items[i].file, outline(old, &new_items[i])});
  }
  for (const std::size_t i : pairing.old_left())
    pairs.push_back({old_items[i].file, nullptr, outline(&old_items[i], nullptr)});
  return pairs;
}

bool are_both_files(const FilePair& pair) {
  return pair.old != nullptr && pair.fresh != nullptr;
}

bool have_same_digest(const FilePair& pair) {
  return are_both_files(pair) && pair.old->entry->digest == pair.fresh->entry->digest;
}

void read_tables_of_changed_files(Subject& before, Subject& after, const std::vector<FilePair>& pairs) {
  std::set<const File*> changed;
  for (const FilePair& pair : pairs) {
    if (!have_same_digest(pair)) changed.insert({pair.old, pair.fresh});
  }
  changed.erase(nullptr);
  if (changed.empty()) return;
  const std::array subjects = {&before, &after};
  parallel_for(subjects.size(), subjects.size(), [&](std::size_t i) {
    subjects[i]->read_tables([&](const File& file) { return changed.contains(&file); });
  });
}

// Equal digests are not enough for an ONNX data file, whose model may list other tensors in the same bytes.
// Unequal digests are not enough either, because a digest follows the cuts, which another cutter or model may
// have moved.
bool have_same_contents(Sides& sides, const FilePair& pair) {
  if (!are_both_files(pair)) return false;
  if (!is_compared_by_ranges(pair) && pair.old->table.tensors != pair.fresh->table.tensors) return false;
  const bool are_cut_alike = pair.old->cut_points && pair.old->cut_points == pair.fresh->cut_points;
  return have_same_digest(pair) ||
         (!are_cut_alike && sides.have_same_bytes_however_cut(*pair.old, *pair.fresh));
}

void describe_contents(Sides& sides, FilePair& pair) {
  FileChange& change = pair.change;
  for (const File* file : {pair.old, pair.fresh}) {
    if (file != nullptr && !file->table.format.empty() && change.problem.empty())
      std::tie(change.format, change.problem) = std::tie(file->table.format, file->table.problem);
  }
  if (pair.fresh != nullptr) change.new_bytes = sides.count_new_bytes(whole_of(*pair.fresh));
  if (is_compared_by_ranges(pair))
    change.ranges = compare_ranges(sides, whole_of(*pair.old), whole_of(*pair.fresh));
}

// Leaves only the pairs that differ.
void classify(Sides& sides, std::vector<FilePair>& pairs, bool names_count) {
  std::vector<FilePair> differing;
  for (FilePair& pair : pairs) {
    FileChange& change = pair.change;
    const bool is_renamed = names_count && !change.old_name.empty();
    const bool are_alike_non_files =
        pair.old == pair.fresh && change.change == Change::changed && change.old_type.empty();
    if (are_alike_non_files || have_same_contents(sides, pair)) {
      if (!is_renamed && change.old_type.empty()) continue;
      change.change = is_renamed ? Change::renamed : Change::mode;
      pair.old = pair.fresh = nullptr;
    }
    describe_contents(sides, pair);
    differing.push_back(std::move(pair));
  }
  pairs = std::move(differing);
}

// Adds the subject's chunks to `chunks`, and returns the size of those that were not there yet.
std::uint64_t add_chunks(const Subject& subject, DigestSet& chunks) {
  std::uint64_t size = 0;
  subject.for_each_chunk(
      [&](const Piece& piece) { size += chunks.insert(piece.digest).second ? piece.span.size() : 0; });
  return size;
}

}  // namespace

Difference compare(Subject& before, Subject& after, LoneNames lone_names) {
  std::vector<FilePair> pairs = pair_files(before, after);
  read_tables_of_changed_files(before, after, pairs);
  Sides sides{Side(before), Side(after)};
  add_chunks(before, sides.old_chunks);
  const std::size_t count = pairs.size();
  classify(sides, pairs, count > 1 || lone_names == LoneNames::count);
  compare_tensors(sides, pairs);

  Difference difference{before.label(), after.label(), before.tree().total_size(), after.tree().total_size()};
  difference.new_bytes = add_chunks(after, sides.old_chunks);
  difference.exact_ranges = sides.before.is_local() && sides.after.is_local();
  difference.unchanged_files = count - pairs.size();
  for (FilePair& pair : pairs) difference.files.push_back(std::move(pair.change));
  return difference;
}

}  // namespace tonnage::inspect
