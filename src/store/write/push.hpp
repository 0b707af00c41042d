// Stores a local tree as a new version of an artifact.
#pragma once

#include "store/format/root.hpp"
#include "store/local/source.hpp"

namespace tonnage::store {

struct Pushed {
  RootAddress root;
  Tree tree;
  std::uint64_t new_bytes = 0;  // of the files, before compression: what the store did not have
};

// Completes a version's provenance, and returns whether its run is known to have stored nothing yet.
using ProvenanceSource = std::function<bool(Provenance&)>;

// Once this returns, the artifact can be pulled until retention removes it. If it throws, no version was
// added, and the next push of the name reuses most of what this one uploaded. `header` gives the name, the
// provenance, the writer and any failed budget. `complete_provenance` is called while the first bytes are
// hashed.
Pushed push(const Store& store, RootHeader header, const Source& source, const ProgressHandler& on_progress,
            const ProvenanceSource& complete_provenance = {});

}  // namespace tonnage::store
