// A run's cells, and the formats in which they are shown to people and to scripts.
#pragma once

#include <string>
#include <vector>

#include "ci/github.hpp"
#include "ledger/record.hpp"
#include "report/table.hpp"

namespace tonnage::report {

using CellList = std::vector<const ledger::Record*>;

std::vector<std::string> names_of(const CellList& cells);

// Says why each of the cell's budgets and checks for regressions could not be applied.
std::vector<std::string> unarmed_gates_of(const ledger::Record& cell);

inline constexpr std::string_view how_to_accept =
    "If that is intended, add this to `overrides` in tonnage.yaml:";

struct FailureGroup {
  ledger::Failure example;
  CellList cells;

  // A failure counts as new if it is new in any of the cells.
  [[nodiscard]] ledger::FailureBaseline baseline() const;

  [[nodiscard]] std::string title() const;

  // Returns the cells, the message and the evidence as escaped lines.
  [[nodiscard]] std::string details() const;
};

struct Summary {
  std::string run;
  std::vector<ledger::Record> cells;
  std::vector<std::string> damage;  // a message for each record or plan that could not be read

  [[nodiscard]] CellList all_cells() const;

  // The cells that differ from their baselines: first those over budget, then those with a warning.
  [[nodiscard]] CellList changed_cells() const;

  // Whether a cell has results from several runner classes.
  [[nodiscard]] bool has_namesakes() const;

  [[nodiscard]] Table table_of(const CellList& shown) const;

  // Gives each cell's figures beside main's. The cells must have baselines.
  [[nodiscard]] Table comparison_of(const CellList& shown) const;

  // Returns a line for each finding that failed a cell or warned about it.
  [[nodiscard]] std::vector<std::string> finding_messages() const;

  // Returns a line for each reason why a gate could not arm, and for each note on a baseline, with the cells
  // that it applies to.
  [[nodiscard]] std::vector<std::string> caveats() const;

  // Returns the escaped lines that go after `how_to_accept`.
  [[nodiscard]] std::vector<std::string> accepting_overrides() const;

  // Groups the failures by signature, the largest group first.
  [[nodiscard]] std::vector<FailureGroup> failure_groups() const;

  // Returns text such as "2 passed, 1 failed; 3.1 GB exported, 20 MB sent".
  [[nodiscard]] std::string headline() const;

  // Returns 6 if a record is damaged, since it may hide a failure. Otherwise returns 1 if a cell failed,
  // timed out, was cancelled or is missing; 3 if one is over budget; and else 0.
  [[nodiscard]] int exit_code() const;
};

std::string as_text(const Summary& summary);
Json as_json(const Summary& summary);

std::string_view describe(ledger::FailureBaseline baseline);

// Returns GitHub's Markdown, which starts with what changed against main. What does not fit in `most_bytes`
// is left out and counted, starting with cells that need no attention. The result is empty if not even the
// headline fits.
std::string as_markdown(const Summary& summary, std::size_t most_bytes = SIZE_MAX);

// Returns a GitHub annotation for each group of failures, for the cells that never finished, and for each
// finding except notes. Where there are more than GitHub shows, the last one names the rest.
std::vector<ci::Annotation> annotations_of(const Summary& summary);

// Returns JUnit XML with a test case for each cell, in a class named after its model.
std::string as_junit(const Summary& summary);

// Returns records for PyTorch's benchmark database, schema v3: a JSON array with one line for each figure of
// each cell. The uploader adds the repository, commit and job.
std::string as_benchmark_v3(const Summary& summary, const std::string& benchmark_name);

}  // namespace tonnage::report
