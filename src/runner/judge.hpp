// Holds a successful export to its budgets, and looks for regressions against main.
#pragma once

#include "ledger/export_cache.hpp"
#include "runner/budgets.hpp"

namespace tonnage::runner {

struct Reruns {
  Rerun head;
  Rerun base;  // unset without a base checkout
};

// Both fill in the record's comparison with main and its findings, and make it over_budget if one fails. A
// timed command has no outputs, and so no `composition`.
void judge(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main,
           const std::optional<formats::Composition>& composition, const Reruns& reruns);
void judge_cache_hit(ledger::Record& record, const ledger::CachedExport& hit,
                     const matrix::Settings& settings, const MainFigures& main);

// Whether the cached export ran beside others, and so was never held to the limit on its time against main.
bool leaves_time_unchecked(const ledger::CachedExport& hit, const matrix::Settings& settings);

// A sentence on slow growth in these samples, if there is any.
std::optional<std::string> describe_creep(const std::vector<ledger::Sample>& samples);

}  // namespace tonnage::runner
