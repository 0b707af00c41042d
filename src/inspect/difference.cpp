#include "inspect/difference.hpp"

#include <set>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "inspect/pairing.hpp"
#include "inspect/values.hpp"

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
  return are_both_files(pair) && pair.old->is_hashed && pair.old->entry->digest == pair.fresh->entry->digest;
}

// Returns the large local models that pair up without their digests, and whose tensors have values.
std::set<const File*> find_models_to_leave_unhashed(const Subject& before, const Subject& after) {
  const auto is_large_model = [](const File& file) {
    const auto has_values = [](const formats::Tensor& tensor) { return !tensor.dtype.empty(); };
    return !file.is_hashed && file.entry->size >= 64 * mib && !file.table.tensors.empty() &&
           (!file.table.named_weights.empty() || std::ranges::any_of(file.table.tensors, has_values));
  };
  std::set<const File*> models;
  const std::vector<FilePair> pairs = pair_files(before, after);
  for (const FilePair& pair : pairs) {
    if (are_both_files(pair) && (pairs.size() == 1 || pair.change.old_name.empty()) &&
        is_large_model(*pair.old) && is_large_model(*pair.fresh))
      models.insert({pair.old, pair.fresh});
  }
  return models;
}

// Totals need the tables of unchanged models too, but only from one side, and a local one if possible.
bool reads_unchanged_tables(const Subject& subject, const Subject& before, const Subject& after) {
  return &subject == (before.root() == nullptr ? &before : &after);
}

void read_tables(Subject& before, Subject& after, const std::vector<FilePair>& pairs) {
  std::set<const File*> changed;
  for (const FilePair& pair : pairs) {
    if (!have_same_digest(pair)) changed.insert({pair.old, pair.fresh});
  }
  const std::array subjects = {&before, &after};
  parallel_for(subjects.size(), subjects.size(), [&](std::size_t i) {
    const auto is_ptd = [](const File& file) { return file.entry->path.ends_with(".ptd"); };
    // A program and its data files are understood only together.
    const bool has_ptd = std::ranges::any_of(subjects[i]->files(), is_ptd);
    subjects[i]->read_tables([&](const File& file) {
      return changed.contains(&file) || (has_ptd && (is_ptd(file) || file.entry->path.ends_with(".pte"))) ||
             (reads_unchanged_tables(*subjects[i], before, after) &&
              formats::is_named_as_a_model(file.entry->path));
    });
  });
}

bool lists_anything(const formats::Table& table) {
  return !table.tensors.empty() || !table.operators.empty() || !table.external.empty();
}

// Says what keeps a file from being counted as its partner is, or returns "". The partner may be null.
std::string describe_parse_failure(const File& file, const File* partner) {
  const formats::Table& table = file.table;
  if (table.problem.empty()) {
    // A file without a header of its own, such as ONNX's data, has a table only through its model.
    const bool has_lost_its_format = table.format.empty() && partner != nullptr &&
                                     lists_anything(partner->table) &&
                                     formats::is_named_as_a_model(file.entry->path) &&
                                     partner->table.format != formats::external_data_format;
    return has_lost_its_format ? "does not parse: it is in no format that tonnage knows" : "";
  }
  if (lists_anything(table) || table.format == formats::external_data_format)
    return partner != nullptr && partner->table.problem == table.problem
               ? ""
               : "cannot be read in full: " + table.problem;
  const bool is_model = formats::is_named_as_a_model(file.entry->path) ||
                        (partner != nullptr && lists_anything(partner->table));
  return is_model ? "does not parse: " + table.problem : "";
}

std::vector<std::string> list_parse_failures(const std::vector<FilePair>& pairs) {
  std::vector<std::string> failures;
  for (const FilePair& pair : pairs) {
    // The same bytes parse alike, but only one side may have been read, or may lack a data file.
    if (have_same_digest(pair) && !(lists_anything(pair.old->table) && lists_anything(pair.fresh->table)))
      continue;
    const auto add = [&](std::string_view side, const File* file, const File* partner) {
      if (const std::string failure = file == nullptr ? "" : describe_parse_failure(*file, partner);
          !failure.empty())
        failures.push_back(fmt::format("the {} {} {}", side, file->entry->path, failure));
    };
    add("new", pair.fresh, pair.old);
    add("old", pair.old, pair.fresh);
  }
  return failures;
}

Totals compare_totals(const std::vector<FilePair>& pairs) {
  // What a file hides would count as removed or added, and so would what it says about its data files.
  if (const std::vector<std::string> failures = list_parse_failures(pairs); !failures.empty())
    return {printable(join_some(failures, 2))};
  formats::Composition before;
  formats::Composition after;
  for (const FilePair& pair : pairs) {
    const auto add = [&](const File* file, const File* other, formats::Composition& composition) {
      if (file == nullptr) return;
      const bool was_skipped = file->table.format.empty() && have_same_digest(pair);
      // A renamed file goes by its new name on both sides, since it was neither added nor removed.
      composition.add_file(pair.change.name, file->entry->size, (was_skipped ? other : file)->table);
    };
    add(pair.old, pair.fresh, before);
    add(pair.fresh, pair.old, after);
  }
  return compare_compositions(before, after);
}

// Returns whether two files list the same tensors, with the same scales and for the same nodes.
bool are_described_alike(Sides& sides, const File& old_file, const File& new_file) {
  const auto are_alike = [&](const formats::Tensor& old, const formats::Tensor& fresh) {
    // A place may merely shift when a node comes or goes.
    const bool has_other_place = old.place && fresh.place && old.place->total == fresh.place->total &&
                                 describe_place(*old.place) != describe_place(*fresh.place);
    return !has_other_place && sides.have_same_parameters(old, old_file, fresh, new_file);
  };
  return old_file.table.tensors == new_file.table.tensors &&
         std::ranges::equal(old_file.table.tensors, new_file.table.tensors, are_alike);
}

// Equal digests are not enough, because another file may give the tensors, or hold their scales. Unequal
// digests are not enough either, because a digest follows the cuts, which another cutter or model may have
// moved.
bool have_same_contents(Sides& sides, const FilePair& pair) {
  if (!are_both_files(pair)) return false;
  const bool are_cut_alike = pair.old->cut_points && pair.old->cut_points == pair.fresh->cut_points;
  if (are_cut_alike && !have_same_digest(pair)) return false;
  if (!is_compared_by_ranges(pair) && !are_described_alike(sides, *pair.old, *pair.fresh)) return false;
  return have_same_digest(pair) ||
         sides.have_same_bytes_however_cut(whole_of(*pair.old), whole_of(*pair.fresh));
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

bool is_worse(const TensorChange& one, const TensorChange& other) {
  const auto badness = [](const TensorChange& tensor) {
    const ValueChange values = tensor.values.value_or(ValueChange());
    const auto gain = [](auto count, auto old_count) {
      return count.value_or(0) - std::min(count.value_or(0), old_count.value_or(0));
    };
    return std::tuple(gain(values.nan, values.old_nan) + gain(values.inf, values.old_inf),
                      values.nonfinite_mismatches.value_or(0), values.relative_error);
  };
  return badness(one) > badness(other);
}

Difference compare(Subject& before, Subject& after, LoneNames lone_names, Values values) {
  const auto unhashed =
      values == Values::measure ? find_models_to_leave_unhashed(before, after) : std::set<const File*>();
  for (Subject* subject : {&before, &after})
    subject->hash_files([&](const File& file) { return !unhashed.contains(&file); });
  std::vector<FilePair> pairs = pair_files(before, after);
  Totals totals;
  if (std::ranges::any_of(
          pairs, [](const FilePair& pair) { return pair.old != pair.fresh && !have_same_digest(pair); })) {
    read_tables(before, after, pairs);
    totals = compare_totals(pairs);
  }
  Sides sides{Side(before), Side(after), unhashed.empty()};
  add_chunks(before, sides.old_chunks);
  const std::size_t count = pairs.size();
  classify(sides, pairs, count > 1 || lone_names == LoneNames::count);
  const std::vector<TensorPair> changed_tensors = compare_tensors(sides, pairs);
  if (values == Values::measure) {
    measure_values(before, after, changed_tensors);
    for (FilePair& pair : pairs) std::ranges::stable_sort(pair.change.tensors, is_worse);
  }

  Difference difference{std::move(totals), before.label(), after.label(), before.tree().total_size(),
                        after.tree().total_size()};
  if (sides.is_all_hashed) difference.new_bytes = add_chunks(after, sides.old_chunks);
  difference.exact_ranges = sides.before.is_local() && sides.after.is_local();
  difference.unchanged_files = count - pairs.size();
  for (FilePair& pair : pairs) difference.files.push_back(std::move(pair.change));
  return difference;
}

}  // namespace tonnage::inspect
