// The small objects that nothing needs any more. Deleting one by mistake would cost bytes or an old
// report, never an artifact, so they need no protocol.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "store/upkeep/retention.hpp"

namespace tonnage::store::gc {

// The root that a hint or a cache entry leads to, which is in its own scope. Empty when the object is absent
// or damaged, or names what cannot be a root.
std::optional<Key> read_root_pointer(const Store& store, const StoredObject& object);

// Finds stale hints, cache entries and digest pointers, what crashed pushes left, and the records of old runs
// that have no artifact. Timing history always stays. `roots` must have been surveyed after the inventory was
// taken.
std::vector<StoredObject> find_leftovers(const Store& store, Inventory& inventory,
                                         const std::vector<SurveyedRoot>& roots,
                                         const std::set<Key>& deleted_packs, const Retention& retention);

// Makes the heads and digest pointers agree with the roots that have not been `removed`. They are stale after
// a crash, and after a writer of format 1 committed into a store that was migrated meanwhile. Returns a
// warning for each head that it could not repair.
std::vector<std::string> repair_lookups(const Store& store, Inventory& inventory,
                                        const std::vector<SurveyedRoot>& roots,
                                        const std::vector<StoredObject>& removed);

}  // namespace tonnage::store::gc
