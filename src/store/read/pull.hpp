// Restores one version of an artifact into a directory.
#pragma once

#include <string>
#include <vector>

#include "store/read/borrow.hpp"

namespace tonnage::store {

struct PullOptions {
  std::vector<std::string> only;  // patterns; each must match
  std::vector<os::Path> seeds;    // more places to look for the same bytes
  std::function<std::vector<KnownFiles>()>
      find_known_files;       // if set, it is called once something is missing
  bool is_read_only = false;  // the files lose their write permission, and the directories keep theirs
  std::optional<std::vector<os::Path>> delete_all_but;  // if set, see delete_other_files
};

struct Pulled {
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;
  std::uint64_t reused_bytes = 0;   // found on this machine
  std::vector<std::string> others;  // in the directory, not restored by this pull, and left alone
  std::vector<std::string> deleted;
  std::optional<Contents> contents;  // of what was restored
};

// Verifies every byte against the root before any file takes its name, and writes nothing outside
// `directory`. After an interruption or an outage, the next pull there reuses what had arrived.
Pulled pull(const Store& store, const Root& root, const os::Path& directory, const PullOptions& options,
            const ProgressHandler& on_progress);

}  // namespace tonnage::store
