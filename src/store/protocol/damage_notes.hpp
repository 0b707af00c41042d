// A pack's bytes are checked only by those who read them. A reader that finds damage leaves a note in its
// scope, and later writers then upload that pack's chunks afresh, and repair the versions that use it.
#pragma once

#include <set>

#include "store/format/store.hpp"

namespace tonnage::store {

// A failure to write or remove a note is ignored.
void note_damaged_pack(const Store& store, const Key& pack);
void remove_damage_note(const Store& store, const std::string& pack_id);

// The ids of the packs that are noted in the readable scopes.
std::set<std::string> read_damage_notes(const Store& store);

// The ids that the scopes other than main have noted, as far as they may be listed. They prove nothing.
std::set<std::string> list_untrusted_damage_notes(const Store& store);

}  // namespace tonnage::store
