#include "store/protocol/sweep.hpp"

#include "store/format/document.hpp"
#include "store/protocol/commit.hpp"

namespace tonnage::store::gc {
namespace {

// Every writer reads every list, so each is kept to about a megabyte.
constexpr std::size_t max_packs_per_list = 20'000;

struct StoredList {
  Key key;
  DeletionList list;
  backend::Version version;
};

std::optional<StoredList> read_list(const Store& store, const Key& key) {
  return reread_if_damaged([&]() -> std::optional<StoredList> {
    const auto object = store.backend().get(key);
    if (!object) return std::nullopt;
    return StoredList{key, parse_document<DeletionList>(key, *object), object->version};
  });
}

StoredList propose(const Store& store, const std::vector<Key>& packs) {
  const DeletionList list{.packs = packs};
  for (int attempt = 0; attempt < max_protocol_attempts; ++attempt) {
    const Key key = std::string(keys::deletion_lists) + random_hex(16);
    const auto created = store.backend().put_if(key, bytes_of(encode_document(list)), {});
    // As with a root, a create that is still in flight could revive the list after it was emptied.
    if (created.version && !created.in_doubt) return {key, list, *created.version};
    best_effort([&] { store.backend().remove(key); });
  }
  throw Error(ErrorKind::unreachable, "{} refused every attempt to write a collector's list",
              store.location());
}

// Returns the list as it is afterwards, which another collector may have changed first.
std::optional<StoredList> make_final(const Store& store, const StoredList& proposed, std::vector<Key> packs) {
  const DeletionList list{.is_final = true, .packs = std::move(packs)};
  const auto swapped =
      store.backend().put_if(proposed.key, bytes_of(encode_document(list)), proposed.version);
  if (swapped.version) return StoredList{proposed.key, list, *swapped.version};
  return read_list(store, proposed.key);
}

// The packs go before the list, so a writer that no longer sees the list no longer sees the packs either.
void delete_listed_packs(const Store& store, const StoredList& final_list) {
  const std::vector<Key>& packs = final_list.list.packs;
  store.in_parallel(packs.size(), [&](std::size_t i) {
    if (keys::is_of(Kind::pack, packs[i])) store.backend().remove(packs[i]);
  });
  store.backend().remove(final_list.key);
}

}  // namespace

std::set<Key> Sweeper::sweep(const std::set<Key>& candidates) const {
  std::vector<std::vector<Key>> batches;
  for (const Key& pack : candidates) {
    if (batches.empty() || batches.back().size() == max_packs_per_list) batches.emplace_back();
    batches.back().push_back(pack);
  }
  std::set<Key> deleted;
  for (std::vector<Key>& packs : batches) {
    const StoredList proposed = propose(store_, packs);
    const std::set<Key> in_use = packs_in_use(survey_roots(store_).roots);
    std::erase_if(packs, [&](const Key& pack) { return in_use.contains(pack); });
    const auto outcome = make_final(store_, proposed, std::move(packs));
    if (!outcome || !outcome->list.is_final || outcome->list.abandoned) continue;
    delete_listed_packs(store_, *outcome);
    deleted.insert(outcome->list.packs.begin(), outcome->list.packs.end());
  }
  return deleted;
}

void Sweeper::finish_abandoned_lists(Seconds grace) const {
  std::vector<backend::ObjectInfo> listed;
  store_.backend().list(std::string(keys::deletion_lists), [&](const backend::ObjectInfo& object) {
    if (keys::is_deletion_list(object.key)) listed.push_back(object);
    return true;
  });
  for (const backend::ObjectInfo& object : listed) {
    const auto stored = read_list(store_, object.key);
    if (!stored) continue;
    if (stored->list.is_final) {
      if (!stored->list.abandoned || may_remove_tombstone(object)) delete_listed_packs(store_, *stored);
    } else if (is_older_than(object.modified, grace)) {
      const DeletionList emptied{.is_final = true, .abandoned = true};
      const bool swapped = store_.backend()
                               .put_if(object.key, bytes_of(encode_document(emptied)), stored->version)
                               .version.has_value();
      if (swapped && tombstone_life_ == Seconds(0)) store_.backend().remove(object.key);
    }
  }
}

bool Sweeper::may_remove_tombstone(const backend::ObjectInfo& tombstone) const {
  if (tombstone_life_ == Seconds(0)) return true;
  if (!is_older_than(tombstone.modified, tombstone_life_)) return false;
  // The listed time may be that of the object which the tombstone replaced, so the tombstone is looked at
  // again.
  const auto current = store_.backend().stat(tombstone.key);
  return current && is_older_than(current->modified, tombstone_life_);
}

std::set<Key> packs_in_use(const std::vector<SurveyedRoot>& roots) {
  std::set<Key> in_use;
  for (const SurveyedRoot& root : roots) {
    if (root.header.state == RootState::aborted) continue;
    for (const PackRef& pack : root.packs) in_use.insert(pack.key());
  }
  return in_use;
}

}  // namespace tonnage::store::gc
