// The data path of a push: read, cut, hash, look up, compress what is new, pack and upload, all
// overlapped and in bounded memory.
#pragma once

#include "store/local/source.hpp"
#include "store/write/chunk_index.hpp"
#include "store/write/pack_uploader.hpp"

namespace tonnage::store {

struct Ingested {
  Tree tree;
  // The chunks that a later push of like data would ask about, and the id of the pack that holds each.
  std::vector<std::pair<chunk::Digest, std::string>> samples;
  std::uint64_t new_bytes = 0;  // before compression
};

// On return every chunk of the source is in one of the tree's packs, unless a collector has since
// deleted that. `prepare_index` is called before the index is used, while the first bytes are being hashed.
Ingested ingest(const Store& store, const Source& source, ChunkIndex& index,
                const std::function<void()>& prepare_index, const PackUploader::Listener& on_stored,
                const ProgressHandler& on_progress);

}  // namespace tonnage::store
