// What main says of a name: the figures that a new export is held against.
#pragma once

#include "ledger/main_exports.hpp"
#include "runner/context.hpp"

namespace tonnage::runner {

struct MainFigures {
  std::optional<ledger::Series> series;  // on this runner class; empty if it could not be read
  bool are_exports_readable = true;
  std::optional<ledger::MainExport> baseline;
  std::optional<formats::Composition> composition;  // the baseline's
  std::optional<ledger::MainExport> later_failure;  // see ledger::BaselineChoice
  std::string caveat;                               // why the baseline may not be the right one

  // The samples that count, the oldest first.
  [[nodiscard]] std::vector<ledger::Sample> samples() const;

  // Returns the figure of `accepted` that stands in for main's, because main has yet to export under it.
  [[nodiscard]] std::optional<double> stand_in(const ledger::AcceptedFigures& accepted,
                                               const std::string& measure) const;
};

// Takes one round trip. It warns of what it cannot read.
MainFigures read_main_figures(const store::Store& store, const ledger::Record& record,
                              const Context& context);

// Sets the record's `baseline`, `change` and `accepted`, and which of a metric's several values it shows.
// Adds notes on whatever makes the comparison other than a reader would assume.
void relate_to_main(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main,
                    const std::optional<formats::Composition>& composition);

// Returns the value of `measure` that a ceiling judges, or with `lowest` the one that a floor does.
std::optional<double> measured(const ledger::Figures& figures, std::string_view measure, bool lowest = false);

// Leaves out the samples that lack the measure.
std::vector<double> history_of(const std::vector<ledger::Sample>& samples, std::string_view measure);

}  // namespace tonnage::runner
