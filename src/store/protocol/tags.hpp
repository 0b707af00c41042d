// A tag gives a version a lasting name in its scope. In the scope `local`, each author has tags of their own.
//
// A tag first puts a claim in the version's root, by the same swap that the collector needs to expire it, and
// only then points to it. So a tag never names a version that is lost.
#pragma once

#include "store/protocol/catalog.hpp"

namespace tonnage::store {

struct Tag {
  std::string name;  // of the artifact
  std::string tag;
  Identity user;
};

// Looks in `scopes`, in that order.
FoundVersion find_by_tag(const Store& store, const Tag& tag, const std::vector<std::string>& scopes);

// Points the tag at a run's `variants`, which must be of the store's own scope. Unless `may_move`, a tag that
// names another version is an ErrorKind::failed.
void set_tag(const Store& store, const Tag& tag, const RunVersions& variants, bool may_move);

// The error for a tag that may not move away from `holder`.
Error tag_is_taken(const Tag& tag, const StoredVersion& holder);

// Returns whether the store's own scope had the tag.
bool remove_tag(const Store& store, const Tag& tag);

}  // namespace tonnage::store
