// Tells the store which cells a run is about, and divides them among its shards.
#pragma once

#include <vector>

#include "ledger/runs.hpp"
#include "matrix/cells.hpp"
#include "runner/context.hpp"

namespace tonnage::runner {

// Creates the store and joins the run, which sets `provenance.run_began`. Being a write, it also proves
// the store's credentials before a long export.
void open_run(store::Store& store, store::Provenance& provenance, const std::string& author);

// After this, `summary` shows each of the cells as missing until it reports. `runner` is given by the machine
// that is about to run them.
void declare_cells(const store::Store& store, const store::Provenance& provenance,
                   const std::vector<matrix::Cell>& cells,
                   const std::optional<Runner>& runner = std::nullopt);

// Balances the shards by recorded time. Every caller in one run gets the same split, although history changes
// between their calls. Without a run, the split is only a preview.
ledger::Split split_cells(const store::Store& store, const std::optional<std::string>& run,
                          const std::vector<matrix::Cell>& cells, std::size_t shard_count);

}  // namespace tonnage::runner
