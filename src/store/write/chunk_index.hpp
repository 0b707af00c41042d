// The stored chunks that one push knows of. It learns them from other roots' packs, within a budget set
// by the push's own size, so neither requests nor memory grow with the store.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "store/write/hints.hpp"

namespace tonnage::store {

class ChunkIndex {
public:
  // Never uses the `lost` packs.
  ChunkIndex(const Store& store, std::uint64_t push_size, std::set<Key> lost);

  // Reads the tables of as many of `packs` as the budget allows. Skips absent and damaged ones.
  void learn(const std::vector<PackRef>& packs);

  // Learns the packs of the hinted root, starting from the hinted one.
  void follow(const ChunkHint& hint);

  [[nodiscard]] bool knows(const chunk::Digest& digest) const { return locations_.contains(digest); }

  // Returns whether the chunk was unknown. If so the caller must store it, and say where with `place`.
  bool claim(const chunk::Digest& digest) { return locations_.try_emplace(digest).second; }
  void place(const chunk::Digest& digest, ChunkPlace location) { locations_.at(digest) = location; }

  // The chunk must have been learnt or placed. The result's pack is an index into packs().
  [[nodiscard]] ChunkPlace locate(const chunk::Digest& digest) const { return locations_.at(digest); }

  // A new pack gets its index first, and is described when it is finished.
  std::uint32_t add_pack(const PackRef& pack = {});
  void describe_pack(std::uint32_t index, const PackRef& pack) { packs_[index] = pack; }

  [[nodiscard]] const std::vector<PackRef>& packs() const { return packs_; }

  // The packs that learn() found absent or damaged.
  [[nodiscard]] const std::set<Key>& unreadable_packs() const { return unreadable_packs_; }

private:
  const Store& store_;
  std::size_t max_packs_per_source_;
  std::size_t packs_left_;
  std::set<Key> visited_;  // roots and packs
  std::set<Key> unreadable_packs_;
  std::vector<PackRef> packs_;
  std::unordered_map<chunk::Digest, ChunkPlace, chunk::DigestHash> locations_;
};

}  // namespace tonnage::store
