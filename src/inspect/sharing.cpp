#include "inspect/sharing.hpp"

#include <map>
#include <mutex>

#include "store/protocol/catalog.hpp"
#include "store/write/chunk_index.hpp"

namespace tonnage::inspect {
namespace {

struct UsedChunk {
  chunk::Digest digest;
  std::uint64_t bytes = 0;  // of the subject, counting each use
};

// By pack, then by index in the pack.
using UsedChunks = std::map<store::Key, std::map<std::uint32_t, UsedChunk>>;

void learn_from_hints(const store::Store& store, const Subject& subject, store::ChunkIndex& index) {
  store::ChunkSample sample(8 + subject.tree().total_size() / (32 * mib));
  subject.for_each_chunk([&](const Piece& piece) { sample.offer(piece.digest, piece.span.size()); });
  const std::vector<chunk::Digest> digests = sample.digests();
  std::vector<std::optional<store::ChunkHint>> hints(digests.size());
  store::HintReader reader(store);
  store.in_parallel(digests.size(), [&](std::size_t i) { hints[i] = reader.read(digests[i]); });
  for (const auto& hint : hints) {
    if (hint) index.follow(*hint);
  }
}

UsedChunks locate_chunks(const store::Store& store, const Subject& subject) {
  store::ChunkIndex index(store, subject.tree().total_size(), {});
  const bool is_local = subject.root() == nullptr;
  if (is_local) learn_from_hints(store, subject, index);
  std::vector<store::Key> keys;
  for (const store::PackRef& pack : is_local ? index.packs() : subject.tree().packs)
    keys.push_back(pack.key());
  UsedChunks used;
  subject.for_each_chunk([&](const Piece& piece) {
    if (is_local && !index.knows(piece.digest)) return;
    const store::ChunkPlace place = is_local ? index.locate(piece.digest) : piece.place;
    UsedChunk& use = used[keys[place.pack]][place.chunk];
    use = {piece.digest, use.bytes + piece.span.size()};
  });
  return used;
}

std::unordered_set<const UsedChunk*> find_common(const UsedChunks& used, const store::Tree& other) {
  std::unordered_set<const UsedChunk*> common;
  for_each_chunk_range(other, [&](const store::ChunkRange& range) {
    const auto pack = used.find(other.packs[range.pack].key());
    if (pack == used.end()) return;
    for (auto use = pack->second.lower_bound(range.first);
         use != pack->second.end() && use->first < range.end(); ++use)
      common.insert(&use->second);
  });
  return common;
}

std::vector<store::RootAddress> other_versions(const store::Store& store, const store::Root* own) {
  std::vector<store::RootAddress> others;
  for (const store::StoredVersion& latest : store::list_chosen_versions(store, {}).artifacts) {
    if (own == nullptr || latest.address.key() != own->address.key()) others.push_back(latest.address);
  }
  const auto previous = own == nullptr ? std::nullopt : store::if_readable([&] {
    return store::find_previous(store, *own, own->header.writer).root;
  });
  const auto is_previous = [&](const store::RootAddress& other) {
    return other.key() == previous->address.key();
  };
  if (previous && std::ranges::none_of(others, is_previous)) others.push_back(previous->address);
  return others;
}

}  // namespace

Sharing find_sharing(const store::Store& store, const Subject& subject) {
  const UsedChunks used = locate_chunks(store, subject);
  if (used.empty()) return {};
  const std::vector<store::RootAddress> others = other_versions(store, subject.root());
  Sharing sharing{.sharers = std::vector<Sharer>(others.size())};
  std::mutex mutex;
  store.in_parallel(others.size(), [&](std::size_t i) {
    const auto other = store::if_readable([&] { return store::read_root(store, others[i]); });
    if (!other) return;
    Sharer& sharer = sharing.sharers[i] = {other->header.name, other->header.provenance.run, others[i].scope};
    const auto common = find_common(used, other->tree);
    const std::scoped_lock lock(mutex);
    for (const UsedChunk* use : common) {
      sharer.shared_bytes += use->bytes;
      sharing.chunks.insert(use->digest);
    }
  });
  std::erase_if(sharing.sharers, [](const Sharer& sharer) { return sharer.shared_bytes == 0; });
  std::ranges::stable_sort(sharing.sharers, std::greater(), &Sharer::shared_bytes);
  return sharing;
}

}  // namespace tonnage::inspect
