#include "store/upkeep/leftovers.hpp"

#include <mutex>

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/sweep.hpp"

namespace tonnage::store::gc {
namespace {

// What hints and cache entries have in common.
struct RootPointer {
  std::string name;
  std::string root;
};
TONNAGE_JSON_FIELDS(RootPointer, name, root)

// Far longer than a CI lets a run be retried, since its start is what keeps a re-run from being the latest.
constexpr Seconds least_age_of_runs = std::chrono::days(90);

class LeftoverFinder {
public:
  LeftoverFinder(const Store& store, const Retention& retention) : store_(store), retention_(retention) {}

  // `is_leftover` is called from many threads.
  void add(const std::vector<Item>& items, const std::function<bool(const Item&)>& is_leftover) {
    store_.in_parallel(items.size(), [&](std::size_t i) {
      if (!is_leftover(items[i])) return;
      const std::scoped_lock lock(mutex_);
      found_.push_back(items[i]);
    });
  }

  // For a key whose shape alone could be anyone's.
  [[nodiscard]] bool is_ours(const Item& item) const {
    return unless_damaged([&] { return read_document<Json>(store_, item.key); }).has_value();
  }

  [[nodiscard]] bool has_outlived_its_scope(const Item& item) const {
    if (is_past_untrusted_age(item.scope, item.modified, retention_)) return true;
    return (retention_.age || retention_.last) &&
           is_older_than(item.modified, std::max(least_age_of_runs, retention_.age.value_or(Seconds(0))));
  }

  void add_old_runs(Inventory& inventory, const std::vector<SurveyedRoot>& roots) {
    // By the prefix of a run's keys.
    std::set<std::string> wanted;
    const auto run_of = [](const Item& item, std::string_view segment) {
      return fmt::format("{}runs/{}/", keys::scope(item.scope), segment);
    };
    const auto run_of_record = [&](const Item& item) { return run_of(item, split(item.rest, '/').front()); };
    std::set<std::string> scopes_in_use;
    for (const SurveyedRoot& root : roots) {
      if (root.header.state == RootState::aborted) continue;
      wanted.insert(keys::run(root.address.scope, root.header.provenance.run));
      scopes_in_use.insert(root.item.scope);
    }
    const auto orders_a_rerun = [&](const Item& item) {
      return item.key.ends_with("/start") && scopes_in_use.contains(item.scope) &&
             !is_older_than(item.modified, least_age_of_runs);
    };
    for (const Item& item : inventory[Kind::run]) {
      if (!has_outlived_its_scope(item)) wanted.insert(run_of_record(item));
    }
    add(inventory[Kind::run], [&](const Item& item) {
      return !wanted.contains(run_of_record(item)) && !orders_a_rerun(item) && is_ours(item);
    });
    add(inventory[Kind::timeline], [&](const Item& item) {
      return has_outlived_its_scope(item) &&
             !wanted.contains(run_of(item, item.rest.substr(item.rest.find('-') + 1)));
    });
  }

  std::vector<Item> found() && { return std::move(found_); }

private:
  const Store& store_;
  const Retention& retention_;
  std::mutex mutex_;
  std::vector<Item> found_;
};

}  // namespace

std::optional<Key> read_root_pointer(const Store& store, const Item& item) {
  const auto pointer = unless_damaged([&] { return read_document<RootPointer>(store, item.key); });
  if (!pointer) return std::nullopt;
  // A server may refuse a request for an odd key, and an untrusted scope could then stop every collection.
  const Key root = RootAddress{item.scope, pointer->name, pointer->root}.key();
  return is_key_of(Kind::root, root) ? std::optional(root) : std::nullopt;
}

std::vector<Item> find_leftovers(const Store& store, Inventory& inventory,
                                 const std::vector<SurveyedRoot>& roots, const std::set<Key>& deleted_packs,
                                 const Retention& retention) {
  std::set<Key> live_roots;
  std::set<Key> dead_roots;
  for (const SurveyedRoot& root : roots)
    (root.header.state == RootState::aborted ? dead_roots : live_roots).insert(root.item.key);
  // A noted pack that is missing is still in use, and one that is unused may still be there to be found.
  std::set<std::string> live_pack_ids;
  for (const Key& pack : packs_in_use(roots)) live_pack_ids.insert(keys::id_of(pack));
  for (const Item& pack : inventory[Kind::pack]) live_pack_ids.insert(pack.rest);
  for (const Key& pack : deleted_packs) live_pack_ids.erase(keys::id_of(pack));
  const auto is_stale = [&](const Item& item) {
    const auto root = read_root_pointer(store, item);
    if (!root) return true;
    if (live_roots.contains(*root)) return false;
    // A root that the survey did not see may have been committed since.
    return dead_roots.contains(*root) || !store.backend().stat(*root);
  };

  LeftoverFinder finder(store, retention);
  finder.add(inventory[Kind::hint], is_stale);
  finder.add(inventory[Kind::cache_entry], is_stale);
  finder.add(inventory[Kind::damage_note],
             [&](const Item& item) { return !live_pack_ids.contains(item.rest); });
  // Another collector may be in the middle of its probe.
  finder.add(inventory[Kind::probe], [&](const Item& item) {
    return is_older_than(item.modified, std::max<Seconds>(retention.grace, std::chrono::hours(1)));
  });
  finder.add(inventory[Kind::checkpoint], [&](const Item& item) {
    return is_older_than(item.modified, retention.grace) && finder.is_ours(item);
  });
  finder.add(inventory[Kind::inputs],
             [&](const Item& item) { return finder.has_outlived_its_scope(item) && finder.is_ours(item); });
  // Only a scope's highest order is ever read, and it is listed first.
  std::map<std::string, Key> highest_orders;
  for (const Item& item : inventory[Kind::run_order]) highest_orders.emplace(item.scope, item.key);
  finder.add(inventory[Kind::run_order], [&](const Item& item) {
    return item.key != highest_orders.at(item.scope) ||
           (item.scope != main_scope && finder.has_outlived_its_scope(item));
  });
  finder.add_old_runs(inventory, roots);
  return std::move(finder).found();
}

}  // namespace tonnage::store::gc
