// What a store holds, across all scopes. Only keys of exactly the shapes that tonnage writes are seen, so
// nothing else in the bucket or directory can be touched.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::store::gc {

struct StoredObject : backend::ObjectInfo, keys::Parsed {};

using Inventory = std::map<Kind, std::vector<StoredObject>>;

Inventory take_inventory(const Store& store);

// A root without its file names, which would not all fit in memory. An unsupported root is given the state
// `unknown`, in which the collector keeps it and all its packs as they are.
struct SurveyedRoot {
  StoredObject object;
  RootAddress address;
  RootHeader header;
  std::vector<PackRef> packs;
  std::vector<ChunkRange> ranges;  // of all its files

  // The root names packs that it does not use, because a move to them has been announced and not finished.
  bool is_moving = false;
};

SurveyedRoot survey_root(const StoredObject& object, const Root& root);

struct Survey {
  std::vector<SurveyedRoot> roots;               // in key order: by scope and name, with the latest first
  std::multimap<std::string, Error> unreadable;  // by untrusted scope
};

// The survey has every root that existed throughout the call. An unreadable root of main is an error, because
// its packs could not be told from garbage.
Survey survey_roots(const Store& store);

// Whether this much time has passed. With a span of zero, the answer does not depend on any clock.
bool is_older_than(Timestamp time, Seconds span);

}  // namespace tonnage::store::gc
