// Carries what a reader found in one scope to the scope that owns the pack.
#pragma once

#include <set>
#include <vector>

#include "store/protocol/inventory.hpp"

namespace tonnage::store::gc {

// Reads each noted pack that a version uses, because an untrusted scope's note may say anything. A damaged
// pack gets a note in its own scope, and a sound one loses its notes. Returns the damaged packs.
std::set<Key> check_damage_notes(const Store& store, const std::vector<StoredObject>& notes,
                                 const std::vector<SurveyedRoot>& roots);

}  // namespace tonnage::store::gc
