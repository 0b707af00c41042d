// Finds artifacts by name, in the scopes that a store may read.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/protocol/choice.hpp"

namespace tonnage::store {

struct FoundVersion : Choice {
  std::optional<Root> root;  // of the chosen version, unless that is not supported
};

// When the roots are listed, if the head does not have the wanted version. A web server cannot list them, so
// there each of these means the next.
enum class Search {
  thorough,  // always, which also finds what a writer of format 1 has committed since the migration
  quick,     // only if the head may be incomplete
  guess,     // never, for a caller that can do without an answer
};

// Makes the choice among the store's versions of `name`. `scopes` are by default all that the store may read.
// A damaged root throws, and is never passed over for an older one.
FoundVersion find_version(const Store& store, const std::string& name, const VersionQuery& wanted,
                          std::vector<std::string> scopes = {}, Search search = Search::thorough);

// Makes the choice among the versions that the RootList at `list_key` names.
FoundVersion find_listed_version(const Store& store, const std::string& scope, const std::string& name,
                                 const Key& list_key, const VersionQuery& wanted);

// A version whose digest starts with `digits`, which are at least min_digest_digits in lower case.
FoundVersion find_by_digest(const Store& store, const std::string& name, const std::string& digits,
                            std::vector<std::string> scopes);

// The latest version from a run before that of `root`, or else main's.
FoundVersion find_previous(const Store& store, const Root& root, const Identity& reader);

// Some of the scopes that the store does not read, and that have a root of `name`. For a hint: it looks at a
// bounded number of keys, and ignores a failure.
std::set<std::string> find_other_scopes(const Store& store, const std::string& name);

// As find_current_versions, for the versions of `name` in the store's own scope.
std::set<std::string> find_current_versions(const Store& store, const std::string& name);

// Writes a version as the JSON output shows it.
void to_json(Json& json, const StoredVersion& version);

struct Listing {
  std::vector<StoredVersion> artifacts;  // by name, then with the latest first
  std::vector<std::string> damage;       // a message for each root that could not be read
};

// Every version, or those of one run.
Listing list_all_versions(const Store& store, const std::optional<std::string>& run = std::nullopt);

// The version of each name that a read would take. Where a reader would have to pick, it lists the variants.
// A name that has only promoted versions gives the newest of those.
Listing list_chosen_versions(const Store& store, const VersionQuery& wanted);

}  // namespace tonnage::store
