#include "store/protocol/commit.hpp"

#include <mutex>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "store/format/document.hpp"
#include "store/protocol/damage_notes.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::store {
namespace {

struct PackCheck {
  std::set<Key> lost;
  std::set<std::string> noted_pack_ids;
  std::optional<Timestamp> earliest_expiry;
};

std::set<Key> read_packs_to_delete(const Store& store) {
  std::set<Key> to_delete;
  const auto lists = read_documents<DeletionList>(store, [&] {
    std::vector<Key> listed = list_keys(store, std::string(keys::deletion_lists));
    std::erase_if(listed, std::not_fn(keys::is_deletion_list));
    return listed;
  });
  for (const DeletionList& list : lists) to_delete.insert(list.packs.begin(), list.packs.end());
  return to_delete;
}

// A lifecycle rule deletes by age, whoever still needs the pack, so one that is past half its life is
// uploaded again.
bool is_far_from_expiry(const backend::ObjectInfo& pack) {
  return !pack.expires || *pack.expires - now() >= now() - pack.modified;
}

PackCheck check_packs(const Store& store, const std::vector<PackRef>& packs) {
  if (packs.empty()) return {};
  // The lists are read before the packs are looked up. A collector deletes its packs before its list, so a
  // doomed pack is either listed or gone.
  std::set<Key> to_delete;
  PackCheck check;
  store.in_parallel({[&] { to_delete = read_packs_to_delete(store); },
                     [&] { check.noted_pack_ids = read_damage_notes(store); }});
  std::mutex mutex;
  store.in_parallel(packs.size(), [&](std::size_t i) {
    const Key key = packs[i].key();
    const auto found = to_delete.contains(key) || check.noted_pack_ids.contains(packs[i].id)
                           ? std::nullopt
                           : store.backend().stat(key);
    const std::scoped_lock lock(mutex);
    if (!found || found->size != packs[i].size || !is_far_from_expiry(*found)) {
      check.lost.insert(key);
    } else if (found->expires) {
      check.earliest_expiry = std::min(*found->expires, check.earliest_expiry.value_or(*found->expires));
    }
  });
  return check;
}

// Returns nothing if a reply was lost, and the root's id must be given up. A create that is still in flight
// could revive the root after a collector had removed it, with the very ETag that this writer's swap expects.
std::optional<Root> create_pending(const Store& store, RootHeader header, const Tree& tree,
                                   std::uint64_t written) {
  header.state = RootState::pending;
  const RootAddress address{store.scope(), header.name, make_root_id(header.provenance, written)};
  const std::string body = encode_root_body(header, tree);
  const auto created = store.backend().put_if(address.key(), bytes_of(encode_document(header, body)), {});
  if (created.version && !created.in_doubt) return Root{address, header, tree, *created.version, header};
  best_effort([&] { store.backend().remove(address.key()); });
  return std::nullopt;
}

}  // namespace

bool has_lost_packs(const Store& store, const std::vector<PackRef>& packs) {
  return !check_packs(store, packs).lost.empty();
}

CommitResult commit(const Store& store, RootHeader header, const Tree& tree, std::uint64_t written) {
  header.revision = 0;
  // A header must stay small enough to be read alone.
  constexpr std::size_t longest_failed_budget = 256;
  header.failed_budget = printable(mask_secrets(header.failed_budget).substr(0, longest_failed_budget));
  for (int attempt = 0; attempt < max_protocol_attempts; ++attempt) {
    auto root = create_pending(store, header, tree, written);
    if (!root) continue;
    PackCheck check;
    store.in_parallel({[&] { check = check_packs(store, tree.packs); },
                       [&] { add_to_head(store, root->address); },
                       [&] { write_digest_pointer(store, root->address, root->header.digest); }});
    if (!check.lost.empty()) {
      best_effort([&] { store.backend().remove(root->address.key()); });
      return {.lost_packs = std::move(check.lost)};
    }
    RootHeader committed = root->header;
    committed.state = RootState::committed;
    committed.expires = check.earliest_expiry;
    if (swap_root(store, *root, committed, tree)) return {root->address, check.noted_pack_ids};
    // Either a collector has aborted the root, or the swap went through and someone has changed the root
    // since.
    const auto current = read_root(store, root->address);
    if (current && current->header.state == RootState::committed)
      return {root->address, check.noted_pack_ids};
  }
  throw Error(ErrorKind::unreachable, "{} refused every attempt to commit {}", store.location(),
              quote(header.name));
}

bool move_to_packs(const Store& store, Root root, Tree tree) {
  Tree settled = root.tree;
  settled.prune_packs();
  tree.prune_packs();
  std::vector<PackRef> new_packs = tree.packs;
  std::erase_if(new_packs, [&](const PackRef& pack) { return contains(settled.packs, pack); });
  Tree announced = settled;
  announced.packs.insert(announced.packs.end(), new_packs.begin(), new_packs.end());
  if (!swap_root(store, root, root.header, announced)) return false;
  const bool is_safe = !has_lost_packs(store, new_packs);
  return swap_root(store, root, root.header, is_safe ? tree : settled) && is_safe;
}

}  // namespace tonnage::store
