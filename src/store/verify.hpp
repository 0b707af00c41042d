// Checks that stored versions could be pulled.
#pragma once

#include <string>
#include <vector>

#include "store/catalog.hpp"
#include "store/progress.hpp"

namespace tonnage::store {

enum class Depth {
  quick,  // roots, tables, and that each pack exists at its size
  full,   // also every chunk, read once however many versions share it
};

struct DamagedArtifact {
  ListedArtifact artifact;
  std::string problem;
};

struct Verified {
  std::size_t versions = 0;
  std::vector<DamagedArtifact> damaged;
};

// Leaves a note on each damaged pack, so that the next push replaces it. Safe beside a collector.
Verified verify(const Store& store, const std::vector<ListedArtifact>& artifacts, Depth depth,
                const ProgressHandler& on_progress);

}  // namespace tonnage::store
