// Restores one version of an artifact into a directory.
#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"
#include "store/format/root.hpp"

namespace tonnage::store {

struct PullOptions {
  std::vector<std::string> only;  // patterns; each must match
  std::vector<os::Path> seeds;    // more places to look for the same bytes
};

struct Pulled {
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;
  std::uint64_t reused_bytes = 0;   // found on this machine
  std::vector<std::string> others;  // in the directory, not restored by this pull, and left alone
};

// Verifies every byte against the root before any file takes its name, and writes nothing outside
// `directory`. After an interruption or an outage, the next pull there reuses what had arrived.
Pulled pull(const Store& store, Root root, const os::Path& directory, const PullOptions& options,
            const ProgressHandler& on_progress);

}  // namespace tonnage::store
