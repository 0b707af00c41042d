// Small objects that lead to a name's roots without a listing. A head lists the newest roots of a name, and a
// digest pointer names a root with that digest. Both can be worked out again from the roots, and only a root
// says whether it is a version.
//
// A writer adds its root to the head after creating it and before committing it. So a head lists every
// version of the runs that it covers, and an id whose root is absent will never be needed.
#pragma once

#include "store/format/root.hpp"

namespace tonnage::store {

// The form of a head, a digest pointer and a tag. The roots are of the object's own scope and name.
struct RootList {
  std::vector<std::string> roots;  // ids, the newest first
  std::string floor;               // in a head that was cut: it covers only the runs that sort before this
  std::string claim;               // in a tag: the id of its TagClaim

  bool operator==(const RootList&) const = default;
};
TONNAGE_JSON_FIELDS(RootList, roots, floor, claim)

inline constexpr std::size_t max_roots_in_head = 100;
inline constexpr std::size_t min_digest_digits = 12;

// Call before the first write. It creates the store or, in the scope main, migrates one of format 1. All but
// the marker's swap can happen beside `first_write`, which saves that write some round trips.
void prepare_for_writing(
    Store& store, const std::function<void()>& first_write = [] {});

// The head that these ids of roots would have.
RootList make_head(const std::vector<std::string>& ids);

// Whether the head should list this root, and does not.
bool is_missing_from(const RootList& head, const std::string& id);

void add_to_head(const Store& store, const RootAddress& root);

// Makes the head agree with a listing, or removes it if the name has no roots. `name_segment` is as in a key.
void refresh_head(const Store& store, const std::string& name_segment);

Key digest_key(const std::string& scope, const std::string& name, std::string_view digest);

// A failure is ignored, because a reader that finds no pointer searches the name's versions.
void write_digest_pointer(const Store& store, const RootAddress& root, std::string_view digest);

}  // namespace tonnage::store
