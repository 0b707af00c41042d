// Copies one version of an artifact out of the store, for consumers without tonnage.
#pragma once

#include <string>
#include <vector>

#include "ci/observer.hpp"
#include "store/format/root.hpp"

namespace tonnage::share {

struct ShareOptions {
  bool zip = false;
  bool keep_paths = false;        // in a zip too
  std::vector<std::string> only;  // patterns; each must match
  std::string manifest_name = "manifest.json";

  [[nodiscard]] bool is_flat() const { return zip && !keep_paths; }
};

struct ShareLayout {
  store::Tree tree;                   // without symlinks; for a flat zip, without directories too
  std::vector<std::string> left_out;  // symlinks to a directory or to nothing
};

// A symlink becomes the file that it points to. Two files that want one name, the manifest included, are an
// ErrorKind::usage.
ShareLayout lay_out(const store::Root& root, const ShareOptions& options);

struct Shared {
  std::uint64_t files = 0;  // without the manifest
  std::uint64_t bytes = 0;
};

// Streams verified bytes to `target`, a path or an s3:// URL, and shows the progress. A manifest of the
// provenance and each file's SHA-256 comes last.
Shared share_and_report(ci::Observer& observer, const store::Store& store, const store::Root& root,
                        const std::string& target, const ShareOptions& options);

}  // namespace tonnage::share
