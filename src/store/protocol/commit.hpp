// The writer's half of the protocol that lets garbage collection run beside it, without a lock.
//
// Each side announces, then looks. The writer announces a pending root and then reads the collectors'
// lists; a collector announces a list and then reads the roots. So at least one sees the other.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::store {

// The packs that a collector means to delete, under keys::deletion_lists.
struct DeletionList {
  bool is_final = false;   // until then it is only proposed; a writer avoids the packs of both
  bool abandoned = false;  // another collector took its owner for dead, and emptied it
  std::vector<Key> packs;
};
TONNAGE_JSON_FIELDS(DeletionList, is_final, abandoned, packs)

struct CommitResult {
  std::optional<RootAddress> root;       // set when the artifact is committed
  std::set<std::string> noted_pack_ids;  // of all packs that are noted as damaged
  std::set<Key> lost_packs;  // if it is not, those of its packs that are damaged, gone or about to go
};

// Whether any of the packs is damaged, gone or about to go, as a commit would find.
bool has_lost_packs(const Store& store, const std::vector<PackRef>& packs);

// Makes `tree` a version of `header.name` in the store's own scope. Every new use of stored packs must
// come through here. `written` is its place among the writes of its attempt; see write_after.
CommitResult commit(const Store& store, RootHeader header, const Tree& tree, std::uint64_t written);

// Gives a committed root other extents for the same files. It announces the new packs in the root itself,
// so that a collector which cancels the announcement also makes the second swap fail. Returns false, with
// the files as they were, if the root has changed or a new pack is lost.
bool move_to_packs(const Store& store, Root root, Tree tree);

}  // namespace tonnage::store
