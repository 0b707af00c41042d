#include "store/protocol/versions.hpp"

#include <map>

#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/catalog.hpp"
#include "store/protocol/commit.hpp"

namespace tonnage::store {
namespace {

std::optional<Root> read_committed(const Store& store, const RootAddress& address) {
  auto root = read_root(store, address);
  return root && root->header.state == RootState::committed ? root : std::nullopt;
}

void refuse_if_expiring(const Store& store, const Root& root) {
  store.in_parallel(root.tree.packs.size(), [&](std::size_t i) {
    const auto pack = store.backend().stat(root.tree.packs[i].key());
    if (!pack || !pack->expires) return;
    throw Error(ErrorKind::failed,
                "{} cannot be pinned or tagged: the bucket's lifecycle rule deletes part of it on {}",
                quote(root.header.name), format_timestamp_briefly(*pack->expires))
        .with_hint(
            "remove the rule from this prefix and let `tonnage gc` free space, or `tonnage share` a copy");
  });
}

void forget_one(const Store& store, const RootAddress& address, bool may_be_latest, Forgotten& forgotten) {
  while (const auto root = read_committed(store, address)) {
    if (may_be_latest && root->header.promoted_from.empty()) return;
    if (root->header.is_protected()) return forgotten.pinned.push_back(root->header);
    if (retire(store, *root, Retirement::forgotten)) return forgotten.dropped.push_back(root->header);
  }
}

// As change_version, but it tells the user why a version cannot be changed.
void require_change(const Store& store, const RootAddress& address,
                    const std::function<void(Root&)>& change) {
  require_own_scope(store, address);
  if (!change_version(store, address, change))
    throw Error(ErrorKind::not_found, "that version of {} has just been removed", quote(address.name));
}

// Without `is_meant`, every version is meant, whether it is current or damaged.
Forgotten forget_matching(const Store& store, const std::string& name,
                          const std::function<bool(const std::string& id)>& is_meant) {
  Forgotten forgotten;
  // The roots are listed before the latest is looked up, so a version that is pushed meanwhile is never
  // dropped.
  const std::vector<RootAddress> addresses = list_own_roots(store, name);
  const bool spares_current = is_meant && store.scope() == main_scope;
  const std::set<std::string> current =
      spares_current ? find_current_versions(store, name) : std::set<std::string>();
  for (const RootAddress& address : addresses) {
    if (is_meant && !is_meant(address.id)) continue;
    forgotten.kept_as_latest = forgotten.kept_as_latest || current.contains(address.id);
    // A root that sorts before any current version was pending, and may itself be the latest by now.
    const bool may_be_latest =
        spares_current && (current.empty() || current.contains(address.id) || address.id < *current.begin());
    try {
      forget_one(store, address, may_be_latest, forgotten);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged || is_meant) throw;
      store.backend().remove(address.key());
      ++forgotten.unreadable_dropped;
    }
  }
  return forgotten;
}

}  // namespace

std::vector<RootAddress> list_own_roots(const Store& store, const std::string& name) {
  std::vector<RootAddress> addresses;
  const std::string prefix = keys::of(Kind::root, store.scope(), {name});
  for (const Key& key : list_keys(store, prefix)) {
    if (const std::string id = key.substr(prefix.size()); keys::is_id(id))
      addresses.push_back({store.scope(), name, id});
  }
  return addresses;
}

void require_own_scope(const Store& store, const RootAddress& address) {
  if (address.scope != store.scope()) {
    throw Error(ErrorKind::usage, "that version of {} is {}'s, and this is the scope {}", quote(address.name),
                address.scope, store.scope())
        .with_hint("pass --scope {}, with credentials that may write to it", address.scope);
  }
}

bool change_version(const Store& store, const RootAddress& address,
                    const std::function<void(Root&)>& change) {
  while (auto root = read_committed(store, address)) {
    Root changed = *root;
    change(changed);
    if (Json(changed.header) == Json(root->header) || swap_root(store, *root, changed.header, changed.tree))
      return true;
  }
  return false;
}

bool retire(const Store& store, Root root, Retirement why) {
  RootHeader header = root.header;
  header.state = RootState::aborted;
  header.expired = why == Retirement::expired;
  return swap_root(store, root, header, {.packs = root.tree.packs});
}

void protect_version(const Store& store, const RootAddress& address,
                     const std::function<void(RootHeader&)>& protect) {
  require_change(store, address, [&](Root& root) {
    refuse_if_expiring(store, root);
    protect(root.header);
  });
}

void set_pinned(const Store& store, const StoredVersion& version, bool pinned) {
  if (pinned)
    return protect_version(store, version.address, [](RootHeader& header) { header.pinned = true; });
  require_change(store, version.address, [](Root& root) { root.header.pinned = false; });
}

void accept_version(const Store& store, const StoredVersion& version) {
  require_change(store, version.address, [](Root& root) { root.header.failed_budget.clear(); });
}

Forgotten forget(const Store& store, const std::string& name, const std::optional<std::string>& run) {
  if (!run) return forget_matching(store, name, {});
  return forget_matching(store, name, [&](const std::string& id) { return is_root_of_run(id, *run); });
}

Forgotten forget_versions(const Store& store, const std::string& name, const std::set<std::string>& ids) {
  return forget_matching(store, name, [&](const std::string& id) { return ids.contains(id); });
}

void repair_versions(const Store& store, const std::string& name, const Tree& good,
                     const std::set<std::string>& bad_pack_ids) {
  std::map<chunk::Digest, const Entry*> good_files;
  for (const Entry& entry : good.entries) good_files.emplace(entry.digest, &entry);
  const std::vector<RootAddress> addresses = list_own_roots(store, name);
  // This limit keeps a push's cost from growing with the store while some damage stays unrepaired.
  constexpr std::size_t max_versions = 100;
  store.in_parallel(std::min(addresses.size(), max_versions), [&](std::size_t i) {
    const auto root = if_readable([&] { return read_committed(store, addresses[i]); });
    if (!root) return;
    Tree mended = root->tree;
    bool changed = false;
    for (Entry& entry : mended.entries) {
      bool is_bad = false;
      for_each_chunk_range(entry, [&](const ChunkRange& range) {
        is_bad = is_bad || bad_pack_ids.contains(mended.packs[range.pack].id);
      });
      // Equal digests mean equal chunks, so a file that another cutter cut is left as it is.
      const auto same = good_files.find(entry.digest);
      if (!is_bad || same == good_files.end()) continue;
      entry.extents = same->second->extents;
      for_each_chunk_range(entry, [&](ChunkRange& range) { range.pack += mended.packs.size(); });
      changed = true;
    }
    mended.packs.insert(mended.packs.end(), good.packs.begin(), good.packs.end());
    if (changed) move_to_packs(store, *root, mended);
  });
}

}  // namespace tonnage::store
