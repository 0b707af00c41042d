// Changes to a version that is already committed. Each is one swap of its root, so of two that race,
// such as a pin and an expiry, exactly one wins.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::store {

// The addresses of the name's roots in the store's own scope, the latest first.
std::vector<RootAddress> list_own_roots(const Store& store, const std::string& name);

// Throws ErrorKind::usage unless the store may change that version.
void require_own_scope(const Store& store, const RootAddress& address);

// Lets `change` edit the root as it stands, and again if another swap comes first. Returns false if the
// version is gone.
bool change_version(const Store& store, const RootAddress& address, const std::function<void(Root&)>& change);

// The same, to pin or tag a version of the store's own scope. Throws if it is gone, or if a lifecycle rule
// will delete it.
void protect_version(const Store& store, const RootAddress& address,
                     const std::function<void(RootHeader&)>& protect);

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
  std::vector<RootHeader> pinned;  // or tagged
  bool kept_as_latest = false;
  std::size_t unreadable_dropped = 0;
};

// Drops a run's versions in the store's own scope, except main's latest and newest good ones.
// With no run, drops every version, even one whose root is damaged. Pinned and tagged ones always stay.
Forgotten forget(const Store& store, const std::string& name, const std::optional<std::string>& run);

// The same as for a run, for the versions with these ids.
Forgotten forget_versions(const Store& store, const std::string& name, const std::set<std::string>& ids);

// Mends the last hundred versions of `name` in the store's own scope that use bad packs, where `good` has the
// same files.
void repair_versions(const Store& store, const std::string& name, const Tree& good,
                     const std::set<std::string>& bad_pack_ids);

}  // namespace tonnage::store
