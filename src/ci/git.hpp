// What the Git checkout says about this job. Outside a repository, or without Git, it says nothing.
#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"

namespace tonnage::ci {

struct Checkout {
  std::string commit;
  std::string ref;
};

// Returns the commit that `directory` has checked out.
Checkout describe_checkout(const os::Path& directory);

// The commit that a pull request is to be merged into, as the CI gives it.
struct Base {
  std::string commit;  // empty if it is unknown
  Timestamp tip_at;    // a time at which it was the newest commit of its branch, if one is known
  std::string merge;   // the commit in which the CI has merged the two, if it makes one
};

// The commits of main that the checked-out code includes.
struct Ancestry {
  std::vector<std::string> commits;  // the base first; empty if that is unknown
  bool is_whole = false;             // false in a shallow clone, or when there are too many to list
  Timestamp tip_at;
};

// Takes the base from the checkout where that knows better than the CI, whose base may be older than what it
// merged, or newer than the commit that the branch began from.
Ancestry find_ancestry(const Base& base, const os::Path& directory);

// Returns the path of `file` from the top of its repository, which is the same in every checkout. Outside a
// repository, returns its absolute path.
os::Path place_in_repository(const os::Path& file);

}  // namespace tonnage::ci
