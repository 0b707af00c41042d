// The Git commit that a directory has checked out.
#pragma once

#include <string>

#include "os/file.hpp"

namespace tonnage::ci {

struct Checkout {
  std::string commit;
  std::string ref;
};

// Both are empty outside a repository, or without Git.
Checkout describe_checkout(const os::Path& directory);

// The path of `file` from the top of its repository, which is the same in every checkout. Outside a
// repository, its absolute path.
os::Path place_in_repository(const os::Path& file);

}  // namespace tonnage::ci
