// Finds an earlier export by the key of its inputs. Like a hint, an entry may be lost at no risk.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/composition.hpp"
#include "ledger/record.hpp"
#include "store/format/root.hpp"

namespace tonnage::ledger {

struct InputKey {
  std::string digest;
  // A few digits of each part's own digest: enough to name what changed, and too few to reveal a value.
  std::map<std::string, std::string> parts;
};
TONNAGE_JSON_FIELDS(InputKey, digest, parts)

// What a cache hit has to know of the export that it stands for.
struct ExportFacts {
  std::string run;  // that really exported it
  Figures figures;
  std::optional<formats::Composition> composition;
  bool contended = false;
};

struct CachedExport : ExportFacts {
  store::Root root;
};

// Looks in the reader's own scope, and then in main.
std::optional<CachedExport> find_cached_export(const Store& store, const std::string& name,
                                               const InputKey& key);

// The key that `name` was last cached under.
std::optional<InputKey> read_last_inputs(const Store& store, const std::string& name);

// `root` is in the store's own scope.
void cache_export(const Store& store, const InputKey& key, const store::RootAddress& root,
                  const ExportFacts& facts);

}  // namespace tonnage::ledger
