#include "store/upkeep/collector.hpp"

#include <mutex>

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/sweep.hpp"
#include "store/protocol/versions.hpp"
#include "store/upkeep/leftovers.hpp"
#include "store/upkeep/probe.hpp"
#include "store/upkeep/rewrite.hpp"
#include "store/upkeep/verify.hpp"

namespace tonnage::store::gc {
namespace {

using NotesByPack = std::multimap<std::string, const StoredObject*>;

// A check against main's reference to a pack settles every scope's note on it. A check against another
// scope's reference settles only that scope's note.
std::vector<Key> take_notes_settled_by(const std::string& scope, const PackRef& pack,
                                       NotesByPack& unchecked) {
  std::vector<Key> settled;
  for (auto [note, end] = unchecked.equal_range(pack.id); note != end;) {
    const bool is_settled = scope == main_scope || scope == note->second->scope;
    if (is_settled) settled.push_back(note->second->key);
    note = is_settled ? unchecked.erase(note) : std::next(note);
  }
  return settled;
}

// Reads each noted pack that a version uses, because an untrusted scope's note may say anything. A damaged
// pack gets a note in its own scope, and a sound one loses its notes. Returns the damaged packs.
std::set<Key> check_damage_notes(const Store& store, const std::vector<StoredObject>& notes,
                                 const std::vector<SurveyedRoot>& roots) {
  NotesByPack unchecked;
  for (const StoredObject& note : notes) unchecked.emplace(keys::id_of(note.key), &note);
  std::set<Key> damaged;
  // Key order has main's roots first.
  for (const SurveyedRoot& root : roots) {
    if (root.header.state != RootState::committed) continue;
    const std::string& scope = root.address.scope;
    for (const PackRef& pack : root.packs) {
      const std::vector<Key> settled = take_notes_settled_by(scope, pack, unchecked);
      if (settled.empty()) continue;
      if (is_intact(store.as_scope(scope), pack)) {
        for (const Key& note : settled) store.backend().remove(note);
      } else if (pack.scope == scope) {
        damaged.insert(pack.key());
      }
    }
  }
  return damaged;
}

Seconds choose_tombstone_life(const Store& store) {
  // A week is longer than any CI lets a job live.
  if (honours_conditions(store))
    return store.backend().capabilities().may_swap_removed_keys ? std::chrono::days(7) : Seconds(0);
  throw Error(ErrorKind::failed,
              "{} does not honour conditional writes, so collecting beside writers could lose data",
              store.location())
      .with_hint("upgrade the server; push and pull work without them");
}

class Collection {
public:
  Collection(Store& store, const Retention& retention, Mode mode)
      : store_(store),
        retention_(retention),
        is_real_run_(mode == Mode::collect),
        sweeper_(store, is_real_run_ ? choose_tombstone_life(store) : Seconds(0)) {}

  Collected run(const ProgressHandler& on_progress) && {
    if (is_real_run_) prepare_for_writing(store_);
    if (is_real_run_) sweeper_.finish_abandoned_lists(retention_.grace);
    inventory_ = take_inventory(store_);
    for (const auto& [kind, objects] : inventory_) {
      for (const StoredObject& object : objects) result_.bytes_before += object.size;
    }
    Survey survey = survey_roots(store_);
    roots_ = std::move(survey.roots);
    for (const auto& [scope, error] : survey.unreadable) {
      // There is no telling which packs that root needs, should it be restored.
      const bool is_ignored = is_short_lived(scope) && error.kind() == ErrorKind::damaged;
      if (!is_ignored) frozen_scopes_.insert(scope);
      result_.warnings.push_back(
          fmt::format("{}: {}",
                      is_ignored ? "ignoring an untrusted root"
                                 : "its scope's packs stay until this root is restored or deleted",
                      error.what()));
    }
    if (const auto count = std::ranges::count(roots_, RootState::unknown,
                                              [](const auto& root) { return root.header.state; });
        count > 0)
      result_.warnings.push_back(
          fmt::format("keeping {} that only a later tonnage can judge", count_of(count, "root")));

    protect_tagged_roots();
    retire_expired();
    if (is_real_run_) cancel_stale_moves();
    // Unused packs go first, because the rewrite needs room for its copies.
    sweep(find_unused_packs(), result_.unused_packs);
    rewrite_wasteful_packs(on_progress);
    remove_leftovers();
    return std::move(result_);
  }

private:
  // Empty when the root is no longer as the survey saw it, so that a decision made on that may be wrong.
  [[nodiscard]] std::optional<Root> read_unchanged(const SurveyedRoot& surveyed) const {
    auto root = if_readable([&] { return read_root(store_, surveyed.address); });
    const bool same = root && root->header.state == surveyed.header.state &&
                      root->header.revision == surveyed.header.revision;
    return same ? root : std::nullopt;
  }

  // A root that was restored from a backup may lack the claim of a tag that names it.
  void protect_tagged_roots() {
    const std::vector<StoredObject>& tags = inventory_[Kind::tag];
    std::vector<std::optional<RootList>> lists(tags.size());
    store_.in_parallel(tags.size(), [&](std::size_t i) {
      lists[i] = if_readable([&] { return read_document<RootList>(store_, tags[i].key); });
    });
    std::set<Key> tagged;
    for (std::size_t i = 0; i < tags.size(); ++i) {
      for (const std::string& id : lists[i].value_or(RootList()).roots)
        tagged.insert(keys::of(Kind::root, tags[i].scope) + tags[i].name + "/" + id);
    }
    for (SurveyedRoot& root : roots_)
      root.header.pinned = root.header.pinned || tagged.contains(root.object.key);
  }

  void retire_expired() {
    const std::vector<const SurveyedRoot*> expired =
        find_expired(roots_, inventory_[Kind::run_start], retention_);
    std::vector<char> retired(expired.size(), 1);
    store_.in_parallel(is_real_run_ ? expired.size() : 0, [&](std::size_t i) {
      const auto root = read_unchanged(*expired[i]);
      retired[i] = root && retire(store_, *root, Retirement::expired) ? 1 : 0;
    });
    for (std::size_t i = 0; i < expired.size(); ++i) {
      if (retired[i] == 0) continue;
      SurveyedRoot& root = roots_[expired[i] - roots_.data()];
      if (root.header.state == RootState::committed) result_.expired.push_back({root.address, root.header});
      root.header.state = RootState::aborted;
      root.header.expired = true;
      root.object.modified = now();
    }
  }

  void cancel_stale_moves() {
    for (SurveyedRoot& surveyed : roots_) {
      if (!surveyed.is_moving || !is_older_than(surveyed.object.modified, retention_.grace)) continue;
      auto root = read_unchanged(surveyed);
      if (!root) continue;
      Tree settled = root->tree;
      settled.prune_packs();
      if (swap_root(store_, *root, root->header, settled)) surveyed = survey_root(surveyed.object, *root);
    }
  }

  // A young pack is spared, because its push may not have announced it yet. One that a retired root named is
  // not.
  std::set<Key> find_unused_packs() {
    const std::set<Key> in_use = packs_in_use(roots_);
    std::set<Key> released;
    for (const SurveyedRoot& root : roots_) {
      for (const PackRef& pack : root.packs) {
        if (root.header.state == RootState::aborted) released.insert(pack.key());
      }
    }
    std::set<Key> unused;
    for (const StoredObject& pack : inventory_[Kind::pack]) {
      const bool is_due = released.contains(pack.key) || is_older_than(pack.modified, retention_.grace);
      if (is_due && !in_use.contains(pack.key) && !frozen_scopes_.contains(pack.scope))
        unused.insert(pack.key);
    }
    return unused;
  }

  void sweep(const std::set<Key>& candidates, ObjectCount& total) {
    const std::set<Key> deleted = is_real_run_ ? sweeper_.sweep(candidates) : candidates;
    for (const StoredObject& pack : inventory_[Kind::pack]) {
      if (deleted.contains(pack.key)) total.add(pack.size);
    }
    deleted_packs_.insert(deleted.begin(), deleted.end());
  }

  void rewrite_wasteful_packs(const ProgressHandler& on_progress) {
    const std::set<Key> damaged = find_damaged_packs();
    const RewritePlan plan(store_, roots_, damaged, frozen_scopes_);
    std::set<Key> rewritten;
    for (const PackUse* old_pack : plan.rewritten()) {
      rewritten.insert(old_pack->ref.key());
      if (!is_real_run_ && old_pack->needed_bytes > 0) result_.new_packs.add(old_pack->needed_bytes);
    }
    if (is_real_run_ && !rewritten.empty()) {
      for (const PackRef& pack : rewrite(store_, plan, roots_, on_progress)) result_.new_packs.add(pack.size);
    }
    sweep(rewritten, result_.rewritten_packs);
    for (const Key& pack : packs_in_use(roots_)) {
      if (damaged.contains(pack) && !rewritten.contains(pack))
        result_.warnings.push_back(pack + " is damaged; `tonnage verify` names what it affects");
    }
    find_unerased_versions(plan);
  }

  std::set<Key> find_damaged_packs() {
    const std::vector<StoredObject>& notes = inventory_[Kind::damage_note];
    if (is_real_run_) return check_damage_notes(store_, notes, roots_);
    // A dry run checks no note, and so believes a scope only about its own packs.
    std::set<Key> damaged;
    for (const StoredObject& note : notes)
      damaged.insert(keys::of(Kind::pack, note.scope, {keys::id_of(note.key)}));
    return damaged;
  }

  // A forgotten version's tombstone stays while any of its packs may hold bytes that no version uses.
  void find_unerased_versions(const RewritePlan& plan) {
    std::set<Key> remaining;
    for (const StoredObject& pack : inventory_[Kind::pack]) {
      if (!deleted_packs_.contains(pack.key) && !plan.is_wholly_used(pack.key)) remaining.insert(pack.key);
    }
    for (const SurveyedRoot& root : roots_) {
      const auto remains = [&](const PackRef& pack) { return remaining.contains(pack.key()); };
      if (!root.header.is_forgotten() || std::ranges::none_of(root.packs, remains)) continue;
      unerased_.insert(root.object.key);
      result_.warnings.push_back(
          fmt::format("some bytes of the forgotten {} of run {} remain, in a pack that is damaged or that a "
                      "push is using; "
                      "a later gc removes them",
                      quote(root.header.name), root.header.provenance.run));
    }
  }

  void remove_leftovers() {
    std::vector<StoredObject> leftovers =
        find_leftovers(store_, inventory_, roots_, deleted_packs_, retention_);
    std::mutex mutex;
    store_.in_parallel(roots_.size(), [&](std::size_t i) {
      const SurveyedRoot& root = roots_[i];
      if (root.header.state != RootState::aborted || unerased_.contains(root.object.key)) return;
      if (!sweeper_.may_remove_tombstone(root.object)) return;
      const std::scoped_lock lock(mutex);
      leftovers.push_back(root.object);
    });
    for (const StoredObject& object : leftovers) result_.leftovers.add(object.size);
    store_.in_parallel(is_real_run_ ? leftovers.size() : 0,
                       [&](std::size_t i) { store_.backend().remove(leftovers[i].key); });

    if (is_real_run_ && store_.has_heads())
      std::ranges::move(repair_lookups(store_, inventory_, roots_, leftovers),
                        std::back_inserter(result_.warnings));

    const auto count_and_clear = [this](const backend::ObjectInfo& abandoned) {
      result_.bytes_before += abandoned.size;
      if (!is_older_than(abandoned.modified, retention_.grace)) return false;
      result_.leftovers.add(abandoned.size);
      return is_real_run_;
    };
    for (const std::string& prefix : {keys::scope_prefix(main_scope), std::string(keys::untrusted_scopes),
                                      std::string(keys::deletion_lists)}) {
      store_.backend().clear_abandoned(prefix, count_and_clear);
    }
  }

  Store& store_;
  const Retention& retention_;
  const bool is_real_run_;
  const Sweeper sweeper_;
  Inventory inventory_;
  std::vector<SurveyedRoot> roots_;
  std::set<std::string> frozen_scopes_;
  std::set<Key> deleted_packs_;
  std::set<Key> unerased_;
  Collected result_;
};

}  // namespace

Collected collect(Store store, const Retention& retention, Mode mode, const ProgressHandler& on_progress) {
  store = store.as_scope(std::string(main_scope));
  return Collection(store, retention, mode).run(on_progress);
}

}  // namespace tonnage::store::gc
