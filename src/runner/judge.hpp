// Holds a successful export to its budgets and its history.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ci/observer.hpp"
#include "ledger/history.hpp"
#include "ledger/record.hpp"
#include "matrix/settings.hpp"
#include "store/local/source.hpp"

namespace tonnage::runner {

// Exports once more, only to time it. Empty if that failed.
using Rerun = std::function<std::optional<ledger::Figures>()>;

struct Reruns {
  Rerun head;
  Rerun base;  // unset without a base checkout
};

// Adds findings on `figures` to the record, and makes it over_budget if one fails. `series` is empty if the
// history could not be read, and no automatic limit is then met.
void judge_budgets(ledger::Record& record, const ledger::Figures& figures, const matrix::Settings& settings,
                   const std::optional<ledger::Series>& series);

// The finding, if any, that makes the outputs themselves bad. A slow or hungry export still made a good
// model.
std::string failed_budget_of(const ledger::Record& record);

// The same for regressions and creep, on the record's own figures.
void judge_time(ledger::Record& record, const matrix::Settings& settings, const ledger::Series& series,
                const Reruns& reruns);

// The limit that history suggests for a measure. Empty when no sample has the measure.
std::optional<double> suggest_limit(const std::vector<ledger::Sample>& samples, std::string_view measure,
                                    const matrix::Buffer& buffer);

// A sentence on slow growth in these samples, if there is any.
std::optional<std::string> describe_creep(const std::vector<ledger::Sample>& samples);

// Gives a note if two exports have the same outputs. Otherwise it gives a warning, and reports what differs.
ledger::Finding compare_exports(ci::Observer& observer, const store::Source& first,
                                const store::Source& second);

ledger::Finding determinism_unknown(std::string_view reason);

}  // namespace tonnage::runner
