#include "ledger/export_cache.hpp"

#include "store/format/document.hpp"

namespace tonnage::ledger {
namespace {

struct CacheEntry : ExportFacts {
  std::string name;
  std::string root;
};
TONNAGE_JSON_FIELDS(CacheEntry, name, root, run, figures, composition, contended)

}  // namespace

std::optional<CachedExport> find_cached_export(const Store& store, const std::string& name,
                                               const InputKey& key) {
  for (const std::string& scope : store.readable_scopes()) {
    const auto entry = store::if_readable(
        [&] { return read_document<CacheEntry>(store, keys::of(Kind::cache_entry, scope, {key.digest})); });
    if (!entry || !keys::is_id(entry->root)) continue;
    auto root = store::if_readable([&] { return read_root(store, {scope, name, entry->root}); });
    if (root) root->tree.prune_packs();
    if (root && root->header.state == store::RootState::committed)
      return CachedExport{*entry, *std::move(root)};
  }
  return std::nullopt;
}

std::optional<InputKey> read_last_inputs(const Store& store, const std::string& name) {
  for (const std::string& scope : store.readable_scopes()) {
    if (auto key = store::if_readable(
            [&] { return read_document<InputKey>(store, keys::of(Kind::inputs, scope, {name})); }))
      return key;
  }
  return std::nullopt;
}

void cache_export(const Store& store, const InputKey& key, const store::RootAddress& root,
                  const ExportFacts& facts) {
  CacheEntry entry{facts, root.name, root.id};
  mask_secrets_in(entry.figures);
  best_effort([&] {
    write_document(store, keys::of(Kind::cache_entry, store.scope(), {key.digest}), entry,
                   backend::Durability::optional);
    write_document(store, keys::of(Kind::inputs, store.scope(), {root.name}), key,
                   backend::Durability::optional);
  });
}

}  // namespace tonnage::ledger
