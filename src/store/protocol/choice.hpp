// Which version a read takes. Every command decides it here, and docs/versions.md gives the rules. Nothing
// in this file touches a store.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::store {

// The committed versions that one run stored under one name: the highest attempt first, then the last write.
using RunVersions = std::vector<StoredVersion>;

// Returns whether to go on.
using RunVisitor = std::function<bool(const RunVersions&)>;

// Visits the runs that have a version of the name in a scope, the newest first.
using RunWalker = std::function<void(const std::string& scope, const RunVisitor&)>;

// Walks `versions`, which must be in the order of their ids within each scope, and outlive the walker.
RunWalker walk_through(std::span<const StoredVersion> versions);

struct VersionQuery {
  Identity reader;
  std::optional<std::string> run;  // confines the read to that run, whatever its versions' status
  bool only_good = false;
  std::function<bool(const StoredVersion&)> admits;  // if set, no other version is considered
  // A version that a tag has copied into main is none of main's own, so only some references may mean it.
  bool with_promoted = false;

  [[nodiscard]] bool considers(const StoredVersion& version) const {
    return (with_promoted || version.header.promoted_from.empty()) && (!admits || admits(version));
  }
};

struct PassedOver {
  StoredVersion version;
  std::string reason;
};

struct Choice {
  std::optional<StoredVersion> version;
  // The chosen run's version for each runner class. If `version` is empty, the reader has to pick a class.
  RunVersions variants;
  std::vector<PassedOver> passed_over;  // newer versions, and variants with other bytes

  [[nodiscard]] bool has_run() const { return !variants.empty(); }
};

// `scopes` are those that the reader may read: its own first, and main last.
Choice choose_version(const VersionQuery& wanted, const std::vector<std::string>& scopes,
                      const RunWalker& walk);

// The versions that no later attempt, write or retry has replaced. Each is of another runner class.
RunVersions variants_of(const RunVersions& run);

// The ids of a scope's versions that some read without a run would take, with their variants. They are the
// latest and the newest good ones.
std::set<std::string> find_current_versions(const std::string& scope, const RunWalker& walk);

}  // namespace tonnage::store
