// Changes to a version that is already committed. Each is one swap of its root, so of two that race,
// such as a pin and an expiry, exactly one wins.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::store {

enum class Retirement { expired, forgotten };

// Turns the root into a tombstone that keeps only its list of packs, which the collector may then delete
// without waiting. Returns false when the root has changed since it was read.
bool retire(const Store& store, Root root, Retirement why);

// Protects a version of the store's own scope from `gc` and `forget`, or stops doing so.
void set_pinned(const Store& store, const StoredVersion& version, bool pinned);

// Makes a version of the store's own scope good, although it failed a budget.
void accept_version(const Store& store, const StoredVersion& version);

struct Forgotten {
  std::vector<RootHeader> dropped;
  std::vector<RootHeader> pinned;
  bool kept_as_latest = false;
  std::size_t unreadable_dropped = 0;
};

// Drops a run's versions in the store's own scope, except main's latest and newest good ones.
// With no run, drops every version, even one whose root is damaged. Pinned ones always stay.
Forgotten forget(const Store& store, const std::string& name, const std::optional<std::string>& run);

// Mends the last hundred versions of `name` in the store's own scope that use bad packs, where `good` has the
// same files.
void heal_versions(const Store& store, const std::string& name, const Tree& good,
                   const std::set<std::string>& bad_pack_ids);

}  // namespace tonnage::store
