// Brings one version's chunks into another store or scope. It never copies a pack whole, because a pack may
// also hold the bytes of other versions.
#pragma once

#include "store/read/chunk_reader.hpp"
#include "store/write/ingest.hpp"

namespace tonnage::store {

// As ingest, with the files of `source`. Each chunk that `index` lacks is verified, and packed afresh in the
// target's own scope. Throws ErrorKind::damaged unless the result makes the source's files.
Ingested repack(const ChunkReader& source, const Store& target, ChunkIndex& index,
                const PackUploader::Listener& on_stored, const ProgressHandler& on_progress);

}  // namespace tonnage::store
