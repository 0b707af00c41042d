// A run's cells, for people and for scripts.
#pragma once

#include <string>
#include <vector>

#include "ledger/record.hpp"
#include "report/table.hpp"

namespace tonnage::report {

using CellList = std::vector<const ledger::Record*>;

std::vector<std::string> names_of(const CellList& cells);

struct FailureGroup {
  ledger::Failure example;
  CellList cells;

  // New if it is new in any cell.
  [[nodiscard]] ledger::Baseline baseline() const;

  [[nodiscard]] std::string title() const;

  // Inert lines: the cells, the message and the evidence.
  [[nodiscard]] std::string details() const;
};

struct Summary {
  std::string run;
  std::vector<ledger::Record> cells;
  std::vector<std::string> damage;  // a message for each record or plan that could not be read

  [[nodiscard]] CellList all_cells() const;

  [[nodiscard]] Table table_of(const CellList& shown) const;

  // A line for each finding that failed a cell or warned of it.
  [[nodiscard]] std::vector<std::string> finding_messages() const;

  // Equal signatures together, the largest group first.
  [[nodiscard]] std::vector<FailureGroup> failure_groups() const;

  // Such as "2 passed, 1 failed; 3.1 GB exported, 20 MB sent".
  [[nodiscard]] std::string headline() const;

  // 6 if a record is damaged, since it may have been of a failure. Else 1 if a cell failed, timed out, was
  // cancelled or is missing; else 3 if one is over budget; else 0.
  [[nodiscard]] int exit_code() const;
};

std::string as_text(const Summary& summary);
Json as_json(const Summary& summary);

std::string_view describe(ledger::Baseline baseline);

}  // namespace tonnage::report
