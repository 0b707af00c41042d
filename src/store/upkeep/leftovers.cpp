#include "store/upkeep/leftovers.hpp"

#include <mutex>

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/sweep.hpp"

namespace tonnage::store::gc {
namespace {

// What hints and cache entries have in common.
struct RootPointer {
  std::string name;
  std::string root;
};
TONNAGE_JSON_FIELDS(RootPointer, name, root)

// A run's start keeps a re-run from becoming the latest, so it stays far longer than any CI allows a retry.
constexpr Seconds min_age_of_runs = std::chrono::days(90);

class LeftoverFinder {
public:
  LeftoverFinder(const Store& store, const Retention& retention) : store_(store), retention_(retention) {}

  // `is_leftover` is called from many threads.
  void add(const std::vector<StoredObject>& objects,
           const std::function<bool(const StoredObject&)>& is_leftover) {
    store_.in_parallel(objects.size(), [&](std::size_t i) {
      if (!is_leftover(objects[i])) return;
      const std::scoped_lock lock(mutex_);
      found_.push_back(objects[i]);
    });
  }

  // Another program's file could have a key as plain as a name, and must not be deleted.
  [[nodiscard]] bool is_document(const StoredObject& object) const {
    return if_readable([&] { return read_document<Json>(store_, object.key); }).has_value();
  }

  [[nodiscard]] bool has_outlived_its_scope(const StoredObject& object) const {
    if (is_past_untrusted_age(object.scope, object.modified, retention_)) return true;
    return (retention_.age || retention_.last) &&
           is_older_than(object.modified, std::max(min_age_of_runs, retention_.age.value_or(Seconds(0))));
  }

  void add_old_runs(Inventory& inventory, const std::vector<SurveyedRoot>& roots) {
    std::set<std::pair<std::string, std::string>> wanted;  // scopes and runs, as segments
    std::set<std::string> scopes_in_use;
    for (const SurveyedRoot& root : roots) {
      if (root.header.state == RootState::aborted) continue;
      wanted.emplace(root.object.scope, keys::segment(root.header.provenance.run));
      scopes_in_use.insert(root.object.scope);
    }
    constexpr std::array kinds = {Kind::run_start, Kind::plan, Kind::record, Kind::split};
    for (const Kind kind : kinds) {
      for (const StoredObject& object : inventory[kind]) {
        if (!has_outlived_its_scope(object)) wanted.emplace(object.scope, object.name);
      }
    }
    const auto is_unwanted = [&](const StoredObject& object) {
      const bool may_order_a_rerun = object.kind == Kind::run_start && scopes_in_use.contains(object.scope) &&
                                     !is_older_than(object.modified, min_age_of_runs);
      return !wanted.contains({object.scope, object.name}) && !may_order_a_rerun;
    };
    for (const Kind kind : kinds)
      add(inventory[kind],
          [&](const StoredObject& object) { return is_unwanted(object) && is_document(object); });
    add(inventory[Kind::timeline],
        [&](const StoredObject& object) { return has_outlived_its_scope(object) && is_unwanted(object); });
  }

  std::vector<StoredObject> found() && { return std::move(found_); }

private:
  const Store& store_;
  const Retention& retention_;
  std::mutex mutex_;
  std::vector<StoredObject> found_;
};

std::optional<RootList> read_list(const Store& store, const Key& key) {
  return if_readable([&] { return read_document<RootList>(store, key); });
}

// `roots` are those of one name, the newest first.
void repair_digest_pointers(const Store& store, const std::string& scope,
                            const std::vector<const SurveyedRoot*>& roots, const std::set<Key>& pointers) {
  bool has_lost_a_root = false;
  std::map<Key, const SurveyedRoot*> newest_by_pointer;
  for (const SurveyedRoot* root : roots) {
    has_lost_a_root = has_lost_a_root || root->header.state == RootState::aborted;
    if (root->header.state == RootState::committed)
      newest_by_pointer.emplace(digest_key(scope, root->header.name, root->header.digest), root);
  }
  for (const auto& [key, root] : newest_by_pointer) {
    if (!pointers.contains(key) || (has_lost_a_root && read_list(store, key) != RootList{{root->address.id}}))
      write_digest_pointer(store, root->address, root->header.digest);
  }
}

}  // namespace

std::optional<Key> read_root_pointer(const Store& store, const StoredObject& object) {
  const auto pointer = if_readable([&] { return read_document<RootPointer>(store, object.key); });
  if (!pointer) return std::nullopt;
  // A server may refuse a request for an odd key, and an untrusted scope could then stop every collection.
  const Key root = RootAddress{object.scope, pointer->name, pointer->root}.key();
  return keys::is_of(Kind::root, root) ? std::optional(root) : std::nullopt;
}

std::vector<StoredObject> find_leftovers(const Store& store, Inventory& inventory,
                                         const std::vector<SurveyedRoot>& roots,
                                         const std::set<Key>& deleted_packs, const Retention& retention) {
  std::set<Key> live_roots;
  std::set<Key> dead_roots;
  std::set<Key> live_digest_pointers;
  for (const SurveyedRoot& root : roots) {
    const bool is_dead = root.header.state == RootState::aborted;
    (is_dead ? dead_roots : live_roots).insert(root.object.key);
    if (!is_dead)
      live_digest_pointers.insert(digest_key(root.address.scope, root.header.name, root.header.digest));
  }
  // A damage note stays while a root names its pack, even a missing one, or while the pack is there to be
  // reused.
  std::set<std::string> live_pack_ids;
  for (const Key& pack : packs_in_use(roots)) live_pack_ids.insert(keys::id_of(pack));
  for (const StoredObject& pack : inventory[Kind::pack]) live_pack_ids.insert(keys::id_of(pack.key));
  for (const Key& pack : deleted_packs) live_pack_ids.erase(keys::id_of(pack));
  const auto is_stale = [&](const StoredObject& object) {
    const auto root = read_root_pointer(store, object);
    if (!root) return true;
    if (live_roots.contains(*root)) return false;
    // A root that the survey did not see may have been committed since.
    return dead_roots.contains(*root) || !store.backend().stat(*root);
  };

  LeftoverFinder finder(store, retention);
  finder.add(inventory[Kind::hint], is_stale);
  finder.add(inventory[Kind::cache_entry], is_stale);
  finder.add(inventory[Kind::digest],
             [&](const StoredObject& object) { return !live_digest_pointers.contains(object.key); });
  finder.add(inventory[Kind::damage_note],
             [&](const StoredObject& object) { return !live_pack_ids.contains(keys::id_of(object.key)); });
  // Another collector may be in the middle of its probe.
  finder.add(inventory[Kind::probe], [&](const StoredObject& object) {
    return is_older_than(object.modified, std::max<Seconds>(retention.grace, std::chrono::hours(1)));
  });
  finder.add(inventory[Kind::checkpoint], [&](const StoredObject& object) {
    return is_older_than(object.modified, retention.grace) && finder.is_document(object);
  });
  finder.add(inventory[Kind::inputs], [&](const StoredObject& object) {
    return finder.has_outlived_its_scope(object) && finder.is_document(object);
  });
  // Only a scope's highest order is ever read, and it is listed first.
  std::map<std::string, Key> highest_orders;
  for (const StoredObject& object : inventory[Kind::run_order])
    highest_orders.emplace(object.scope, object.key);
  finder.add(inventory[Kind::run_order], [&](const StoredObject& object) {
    return object.key != highest_orders.at(object.scope) ||
           (object.scope != main_scope && finder.has_outlived_its_scope(object));
  });
  finder.add_old_runs(inventory, roots);
  return std::move(finder).found();
}

std::vector<std::string> repair_lookups(const Store& store, Inventory& inventory,
                                        const std::vector<SurveyedRoot>& roots,
                                        const std::vector<StoredObject>& removed) {
  std::set<Key> gone;
  for (const StoredObject& object : removed) gone.insert(object.key);
  std::set<Key> pointers;
  for (const StoredObject& pointer : inventory[Kind::digest]) pointers.insert(pointer.key);
  std::map<std::pair<std::string, std::string>, std::vector<const SurveyedRoot*>> by_scope_and_name;
  for (const StoredObject& head : inventory[Kind::head]) by_scope_and_name[{head.scope, head.name}];
  for (const SurveyedRoot& root : roots)
    by_scope_and_name[{root.object.scope, root.object.name}].push_back(&root);

  const std::vector names(by_scope_and_name.begin(), by_scope_and_name.end());
  std::vector<std::string> warnings(names.size());
  store.in_parallel(names.size(), [&](std::size_t i) {
    const auto& [scope, name] = names[i].first;
    std::vector<std::string> ids;
    for (const SurveyedRoot* root : names[i].second) {
      if (!gone.contains(root->object.key)) ids.push_back(root->address.id);
    }
    try {
      if (read_list(store, keys::of(Kind::head, scope) + name) != make_head(ids))
        refresh_head(store.as_scope(scope), name);
    } catch (const Error& error) {
      // An untrusted scope must not be able to stop every collection.
      if (scope == main_scope) throw;
      warnings[i] = fmt::format("a head stays as it is: {}", error.what());
    }
    repair_digest_pointers(store, scope, names[i].second, pointers);
  });
  std::erase(warnings, "");
  return warnings;
}

}  // namespace tonnage::store::gc
