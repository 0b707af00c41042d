#include "store/protocol/inventory.hpp"

#include <mutex>

#include "base/thread_pool.hpp"
#include "store/format/document.hpp"

namespace tonnage::store::gc {
namespace {

void add_listed(const Store& store, const std::string& prefix, Inventory& inventory) {
  store.backend().list(prefix, [&](const backend::ObjectInfo& object) {
    if (const auto parsed = keys::parse(object.key)) inventory[parsed->kind].push_back({object, *parsed});
    return true;
  });
}

}  // namespace

Inventory take_inventory(const Store& store) {
  // The pages of one listing come in turn, so each of main's folders gets a listing of its own.
  const std::set<std::string> folders = keys::folders(main_scope);
  std::vector<std::string> prefixes(folders.begin(), folders.end());
  prefixes.emplace_back(keys::untrusted_scopes);
  std::vector<Inventory> parts(prefixes.size());
  store.in_parallel(prefixes.size(), [&](std::size_t i) { add_listed(store, prefixes[i], parts[i]); });
  Inventory inventory;
  for (Inventory& part : parts) {
    for (auto& [kind, objects] : part) std::ranges::move(objects, std::back_inserter(inventory[kind]));
  }
  return inventory;
}

SurveyedRoot survey_root(const StoredObject& object, const Root& root) {
  SurveyedRoot surveyed{object, root.address, root.header, root.tree.packs};
  if (!root.header.is_supported()) surveyed.header.state = RootState::unknown;
  std::vector<bool> used(surveyed.packs.size());
  for_each_chunk_range(root.tree, [&](const ChunkRange& range) {
    if (surveyed.ranges.empty() || !surveyed.ranges.back().extend_by(range)) surveyed.ranges.push_back(range);
    used[range.pack] = true;
  });
  surveyed.is_moving = surveyed.header.state == RootState::committed && std::ranges::count(used, false) > 0;
  return surveyed;
}

Survey survey_roots(const Store& store) {
  // The roots are listed twice, because a key that was garbled in transit would hide a root, and cost it its
  // packs.
  Inventory listed;
  for (int pass = 0; pass < 2; ++pass) {
    add_listed(store, keys::of(Kind::root, main_scope), listed);
    add_listed(store, std::string(keys::untrusted_scopes), listed);
  }
  std::vector<StoredObject>& objects = listed[Kind::root];
  std::ranges::sort(objects, {}, &StoredObject::key);
  objects.erase(std::ranges::unique(objects, {}, &StoredObject::key).begin(), objects.end());

  constexpr std::size_t max_untrusted_ranges = 8'000'000;
  std::size_t untrusted_ranges = 0;
  Survey survey;
  std::mutex mutex;
  store.in_parallel(objects.size(), [&](std::size_t i) {
    try {
      const auto root = read_any_root(store, objects[i].scope, objects[i].key);
      const std::scoped_lock lock(mutex);
      if (!root) return;
      SurveyedRoot& surveyed = survey.roots.emplace_back(survey_root(objects[i], *root));
      if (objects[i].scope == main_scope) return;
      // A root whose ranges are dropped still keeps its packs. It only cannot be moved to others.
      untrusted_ranges += surveyed.ranges.size();
      if (untrusted_ranges > max_untrusted_ranges) surveyed.ranges = std::vector<ChunkRange>();
    } catch (const Error& error) {
      if (!is_unreadable(error)) throw;
      if (objects[i].scope == main_scope) {
        throw error.within("cannot tell which packs are in use")
            .with_hint("{}", error.hint().empty() ? "restore that object, or delete it" : error.hint());
      }
      const std::scoped_lock lock(mutex);
      survey.unreadable.emplace(objects[i].scope, error);
    }
  });
  std::ranges::sort(survey.roots, {}, [](const SurveyedRoot& root) -> auto& { return root.object.key; });
  return survey;
}

bool is_older_than(Timestamp time, Seconds span) {
  return span == Seconds(0) || now() - time > span;
}

}  // namespace tonnage::store::gc
