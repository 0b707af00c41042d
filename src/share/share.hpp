// Copies one version of an artifact out of the store, for consumers without tonnage.
#pragma once

#include "ci/observer.hpp"
#include "share/layout.hpp"

namespace tonnage::share {

struct Shared {
  std::uint64_t files = 0;  // without the manifest
  std::uint64_t bytes = 0;
};

// Streams verified bytes to `target`, a path or an s3:// URL, and shows the progress. A manifest of the
// provenance and each file's SHA-256 comes last.
Shared share_and_report(ci::Observer& observer, const store::Store& store, const store::Root& root,
                        const std::string& target, const ShareOptions& options);

}  // namespace tonnage::share
