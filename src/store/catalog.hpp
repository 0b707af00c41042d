// Finds artifacts by name, in the scopes that a store may read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/root.hpp"

namespace tonnage::store {

// The latest committed version: of the run that began last, then the highest attempt, then the last
// write. With `run`, only that run counts. The reader's own scope comes before main.
std::optional<Root> find_latest(const Store& store, const std::string& name,
                                const std::optional<std::string>& run = std::nullopt);

using RootFilter = std::function<bool(const RootHeader&)>;

// The same, among the versions that `accepts`.
std::optional<Root> find_latest_where(const Store& store, const std::string& name,
                                      const std::optional<std::string>& run, const RootFilter& accepts);

// The latest version of the same name from an earlier run, or else from main.
std::optional<Root> find_previous(const Store& store, const Root& root);

std::optional<Root> find_latest_in_scope(const Store& store, const std::string& scope,
                                         const std::string& name);

struct ListedArtifact {
  RootAddress address;
  RootHeader header;
};

// As the JSON output shows it.
void to_json(Json& json, const ListedArtifact& artifact);

struct Listing {
  std::vector<ListedArtifact> artifacts;  // by name, then with the latest first
  std::vector<std::string> damage;        // a message for each root that could not be read
};

enum class Versions { latest, all };

Listing list_artifacts(const Store& store, Versions versions,
                       const std::optional<std::string>& run = std::nullopt);

}  // namespace tonnage::store
