// Copies versions to another store, or into main. A copy is committed as a push is, so it is safe beside
// writers and collectors, and one that is stopped goes on from its last checkpoint.
#pragma once

#include "store/protocol/tags.hpp"

namespace tonnage::store {

struct CopiedVersion {
  StoredVersion version;  // in the target
  bool was_there = false;
  std::uint64_t new_bytes = 0;  // before compression
};

struct Copied {
  std::vector<CopiedVersion> versions;
  std::vector<StoredVersion> removed;  // from the source, before they could be read
  std::vector<Error> refused_tags;
};

// `versions` are of one name and one scope, which must be the target's own. They keep their order, pins and
// provenance, and each tag whose variants are all among them. Unless `may_move_tags`, a tag that names
// another version in the target stays there.
Copied copy_versions(const Store& source, std::vector<StoredVersion> versions, const Store& target,
                     bool may_move_tags, const ProgressHandler& on_progress);

// Copies a run's `variants` from another scope into the store's own, and tags them there. They are marked as
// promoted, so a name without a reference still means what it did.
std::vector<CopiedVersion> promote(const Store& store, const RunVersions& variants, const Tag& tag,
                                   bool may_move, const ProgressHandler& on_progress);

}  // namespace tonnage::store
