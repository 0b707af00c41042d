// Holds an export's figures to its budgets.
#pragma once

#include <functional>

#include "runner/main_figures.hpp"

namespace tonnage::runner {

// Exports once more, only to time it. Empty if that failed.
using Rerun = std::function<std::optional<ledger::Figures>()>;

// Adds findings on `figures` to the record, and makes it over_budget if one fails. A limit is not met if what
// it needs of main could not be read. `rerun` confirms a time that has risen too far; a cache hit has none.
void judge_budgets(ledger::Record& record, const ledger::Figures& figures, const matrix::Settings& settings,
                   const MainFigures& main, const Rerun& rerun);

void add_finding(ledger::Record& record, ledger::Finding finding);

// The finding, if any, that makes the outputs themselves bad. A slow or hungry export still made a good
// model.
std::string failed_budget_of(const ledger::Record& record);

// The limit that `auto` gives a measure, from main's values of it. Those must not be empty.
double automatic_limit(const std::vector<double>& history, std::string_view measure,
                       const matrix::Buffer& buffer);

// A small process's peak memory moves by megabytes from run to run, so less growth is never reported.
inline constexpr double min_added_memory = 16 * mib;

// Returns text such as "140% more than", or "0.02 less than" for a metric.
std::string describe_difference(std::string_view measure, double now, double before);

// Says which section of an export grew in time or in memory, as in "mostly in 'Lower', from 2s to 9s".
std::string name_grown_section(std::string_view measure, const ledger::Figures& now,
                               const std::vector<ledger::Figures>& before);

}  // namespace tonnage::runner
