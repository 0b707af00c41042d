// Checks that stored versions could be pulled.
#pragma once

#include <string>
#include <vector>

#include "store/protocol/catalog.hpp"

namespace tonnage::store {

enum class Depth {
  quick,  // roots, tables, and that each pack exists at its size
  full,   // also every chunk, read once however many versions share it
};

struct VersionProblem {
  StoredVersion artifact;
  std::string problem;
};

struct Verified {
  std::size_t versions = 0;
  std::vector<VersionProblem> damaged;
  std::vector<VersionProblem> unsupported;  // these could not be checked
};

// Reads every byte of a pack, and leaves a note in the store's scope if it is damaged or missing.
bool is_intact(const Store& store, const PackRef& pack);

// Leaves a note on each damaged pack, so that the next push replaces it, and removes the scope's note on a
// pack that is sound again. In main it also reads the packs that other scopes noted. Safe beside a collector.
Verified verify(const Store& store, const std::vector<StoredVersion>& artifacts, Depth depth,
                const ProgressHandler& on_progress);

}  // namespace tonnage::store
