#include "store/write/chunk_index.hpp"

#include <algorithm>

namespace tonnage::store {

// One source may have twice as many packs as this push would fill, because old versions leave partly dead
// ones behind. A push may need a few sources, such as main's version and a sibling config's.
ChunkIndex::ChunkIndex(const Store& store, std::uint64_t push_size, std::set<Key> lost)
    : store_(store),
      max_packs_per_source_(32 + 2 * push_size / PackBuilder::target_size),
      packs_left_(3 * max_packs_per_source_),
      visited_(std::move(lost)) {}

void ChunkIndex::learn(const std::vector<PackRef>& packs) {
  std::vector<PackRef> wanted;
  for (const PackRef& pack : packs) {
    if (wanted.size() == std::min(max_packs_per_source_, packs_left_)) break;
    if (visited_.insert(pack.key()).second) wanted.push_back(pack);
  }
  packs_left_ -= wanted.size();

  std::vector<std::optional<PackTable>> tables(wanted.size());
  store_.in_parallel(wanted.size(), [&](std::size_t i) {
    tables[i] = if_readable([&] { return read_pack_table(store_, wanted[i]); });
  });
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!tables[i]) {
      unreadable_packs_.insert(wanted[i].key());
      continue;
    }
    ChunkPlace location{.pack = add_pack(wanted[i])};
    for (const StoredChunk& stored : *tables[i]) {
      locations_.try_emplace(stored.digest, location);
      ++location.chunk;
    }
  }
}

void ChunkIndex::follow(const ChunkHint& hint) {
  if (packs_left_ == 0 || !visited_.insert(hint.root.key()).second) return;
  auto root = if_readable([&] { return read_root(store_, hint.root); });
  if (!root) return;
  // Packs are in file order, so what surrounds the hinted chunk is in the packs around its own.
  std::vector<PackRef>& packs = root->tree.packs;
  const auto hinted = std::ranges::find(packs, hint.pack, &PackRef::id);
  const auto before = std::min<std::ptrdiff_t>(hinted - packs.begin(),
                                               static_cast<std::ptrdiff_t>(max_packs_per_source_ / 4));
  std::ranges::rotate(packs, hinted - before);
  learn(packs);
}

std::uint32_t ChunkIndex::add_pack(const PackRef& pack) {
  packs_.push_back(pack);
  return packs_.size() - 1;
}

}  // namespace tonnage::store
