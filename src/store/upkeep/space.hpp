// What takes the space in a store. Versions share chunks, so their sizes alone do not tell.
#pragma once

#include "store/format/root.hpp"

namespace tonnage::store {

struct GroupSpace {
  std::string name;
  std::uint64_t versions = 0;
  std::uint64_t bytes = 0;         // of their files, added up
  std::uint64_t stored_bytes = 0;  // of the chunks that they use, each counted once
  std::uint64_t unique_bytes = 0;  // of the chunks that no other group uses
};
TONNAGE_JSON_FIELDS(GroupSpace, name, versions, bytes, stored_bytes, unique_bytes)

struct Space {
  std::vector<GroupSpace> groups;  // the largest first
  std::uint64_t stored_bytes = 0;  // of every object in the scopes that are covered
  std::uint64_t unused_bytes = 0;  // of their packs, in chunks that no version uses
  std::vector<std::string> scopes;
  std::vector<std::string> omissions;  // why some scope or version is not counted
};

// Covers every scope that the credentials may read. `group_of` names a version's group.
Space measure_space(const Store& store, const std::function<std::string(const StoredVersion&)>& group_of);

}  // namespace tonnage::store
