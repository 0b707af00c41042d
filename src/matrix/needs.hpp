// Cells that are made from other cells' outputs.
#pragma once

#include "matrix/cells.hpp"

namespace tonnage::matrix {

using CellPredicate = std::function<bool(const Cell&)>;

// Sets each Need's `cell`, and skips the cells that need a skipped one. Throws ErrorKind::usage, with the
// line, for an unknown name or a cycle.
void resolve_needs(std::vector<Cell>& cells);

// Removes the cells that are neither picked nor needed, however indirectly, by one that is.
void keep_with_needs(std::vector<Cell>& cells, const CellPredicate& is_picked);

// Cells that must run on one machine, because `needs` connects them.
struct Job {
  std::vector<const Cell*> cells;
  std::string runner;  // the label that any of them has
};

// Leaves out the skipped cells, and keeps the order of the others. Throws ErrorKind::usage if one job's cells
// have different labels.
std::vector<Job> group_into_jobs(const std::vector<Cell>& cells);

}  // namespace tonnage::matrix
