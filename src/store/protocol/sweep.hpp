// The collector's half of the protocol in store/protocol/commit.hpp: the only code that deletes packs.
#pragma once

#include <set>
#include <vector>

#include "store/protocol/inventory.hpp"

namespace tonnage::store::gc {

class Sweeper {
public:
  // On some stores a swap succeeds on an absent key. There an aborted root or list must stay for
  // `tombstone_life`, to refuse the swap that its owner may yet try.
  Sweeper(const Store& store, Seconds tombstone_life) : store_(store), tombstone_life_(tombstone_life) {}

  // Deletes those of `candidates` that no pending or committed root names, and returns them.
  [[nodiscard]] std::set<Key> sweep(const std::set<Key>& candidates) const;

  // Finishes the final lists of other collectors, and empties proposed ones that are older than `grace`.
  void finish_abandoned_lists(Seconds grace) const;

  // Whether an object that has been read as an aborted root or an abandoned list may now be removed.
  [[nodiscard]] bool may_remove_tombstone(const backend::ObjectInfo& tombstone) const;

private:
  const Store& store_;
  Seconds tombstone_life_;
};

// The packs that pending and committed roots name.
std::set<Key> packs_in_use(const std::vector<SurveyedRoot>& roots);

}  // namespace tonnage::store::gc
