// Stores a local tree as a new version of an artifact.
#pragma once

#include "store/write/ingest.hpp"

namespace tonnage::store {

struct Pushed {
  RootAddress root;
  Tree tree;
  std::uint64_t new_bytes = 0;  // of the files, before compression: what the store did not have
};

// Completes a version's provenance, and returns whether its run is known to have stored nothing yet.
using ProvenanceSource = std::function<bool(Provenance&)>;

// A version on its way into a store, from local files or from another store.
struct NewVersion {
  RootHeader header;
  std::uint64_t size = 0;
  // Stores the chunks that the index lacks, as ingest does. It is called again if a collector takes a pack.
  std::function<Ingested(ChunkIndex&, const std::function<void()>& prepare_index,
                         const PackUploader::Listener&)>
      write_chunks;
  ProvenanceSource complete_provenance;
  std::optional<std::uint64_t> written;  // a copy keeps its place among the writes of its attempt
  std::vector<PackRef> likely_packs;     // to search before the usual places
};

// Does the work of push for any NewVersion.
Pushed add_version(const Store& store, NewVersion version);

// Once this returns, the artifact can be pulled until retention removes it. If it throws, no version was
// added, and the next push of the name reuses most of what this one uploaded. `header` gives the name, the
// provenance, the writer and any failed budget. `complete_provenance` is called while the first bytes are
// hashed.
Pushed push(const Store& store, RootHeader header, const Source& source, const ProgressHandler& on_progress,
            const ProvenanceSource& complete_provenance = {});

}  // namespace tonnage::store
