#include "store/upkeep/damage_reports.hpp"

#include "store/upkeep/verify.hpp"

namespace tonnage::store::gc {
namespace {

using NotesByPack = std::multimap<std::string, const StoredObject*>;

// Main's account of a pack settles every scope's note on it, and another scope's account only its own.
std::vector<Key> take_notes_settled_by(const std::string& scope, const PackRef& pack,
                                       NotesByPack& unchecked) {
  std::vector<Key> settled;
  for (auto [note, end] = unchecked.equal_range(pack.id); note != end;) {
    const bool is_settled = scope == main_scope || scope == note->second->scope;
    if (is_settled) settled.push_back(note->second->key);
    note = is_settled ? unchecked.erase(note) : std::next(note);
  }
  return settled;
}

}  // namespace

std::set<Key> check_damage_notes(const Store& store, const std::vector<StoredObject>& notes,
                                 const std::vector<SurveyedRoot>& roots) {
  NotesByPack unchecked;
  for (const StoredObject& note : notes) unchecked.emplace(keys::id_of(note.key), &note);
  std::set<Key> damaged;
  // Key order has main's roots first.
  for (const SurveyedRoot& root : roots) {
    if (root.header.state != RootState::committed) continue;
    const std::string& scope = root.address.scope;
    for (const PackRef& pack : root.packs) {
      const std::vector<Key> settled = take_notes_settled_by(scope, pack, unchecked);
      if (settled.empty()) continue;
      if (is_sound(store.as_scope(scope), pack)) {
        for (const Key& note : settled) store.backend().remove(note);
      } else if (pack.scope == scope) {
        damaged.insert(pack.key());
      }
    }
  }
  return damaged;
}

}  // namespace tonnage::store::gc
