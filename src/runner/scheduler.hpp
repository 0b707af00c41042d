// Runs a selection of cells on this machine.
#pragma once

#include <optional>
#include <vector>

#include "runner/cell_run.hpp"

namespace tonnage::runner {

struct RunResult {
  std::vector<ledger::Record> records;  // in the cells' order
  std::optional<Error> store_error;     // the first
};

// Runs up to `options.jobs` cells at a time, within the memory that they needed before. One cell's failure
// stops only the cells that need it. After a signal, the unfinished cells are recorded as cancelled.
RunResult run_cells(const std::vector<matrix::Cell>& cells, const store::Store& store, const Context& context,
                    const RunOptions& options);

}  // namespace tonnage::runner
