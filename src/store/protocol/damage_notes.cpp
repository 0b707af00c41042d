#include "store/protocol/damage_notes.hpp"

#include "base/text.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {

void note_damaged_pack(const Store& store, const Key& pack) {
  // A note holds only an id, and a third scope may give its pack the id of one of main's.
  const auto holds_it = [&](const std::string& scope) { return pack.starts_with(keys::scope_prefix(scope)); };
  if (std::ranges::none_of(store.readable_scopes(), holds_it)) return;
  best_effort([&] {
    write_document(store, keys::of(Kind::damage_note, store.scope(), {keys::id_of(pack)}), {{"pack", pack}});
  });
}

void remove_damage_note(const Store& store, const std::string& pack_id) {
  best_effort([&] { store.backend().remove(keys::of(Kind::damage_note, store.scope(), {pack_id})); });
}

std::set<std::string> list_untrusted_damage_notes(const Store& store) {
  std::set<std::string> ids;
  best_effort([&] {
    store.backend().list(std::string(keys::untrusted_scopes), [&](const backend::ObjectInfo& object) {
      const std::string id = keys::id_of(object.key);
      if (object.key == keys::of(Kind::damage_note, split(object.key, '/')[1]) + id) ids.insert(id);
      return true;
    });
  });
  return ids;
}

std::set<std::string> read_damage_notes(const Store& store) {
  std::set<std::string> ids;
  if (store.is_published()) return ids;
  for (const std::string& scope : store.readable_scopes()) {
    const std::string prefix = keys::of(Kind::damage_note, scope);
    for (const Key& key : list_keys(store, prefix)) ids.insert(key.substr(prefix.size()));
  }
  return ids;
}

}  // namespace tonnage::store
