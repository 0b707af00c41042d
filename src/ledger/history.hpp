// How cells have fared on main. Each question takes one read of bounded size, however many runs there
// have been. Any scope reads this, and only main writes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/record.hpp"
#include "store/format/store.hpp"

namespace tonnage::ledger {

struct Sample : Figures {
  Timestamp time;
  std::string run;
  std::string commit;
  // The gate failed this export. It stays out of the baseline until it is accepted, or re-running would raise
  // the bar.
  bool rejected = false;
  AcceptedFigures accepted;
};
TONNAGE_JSON_FIELDS(Sample, time, run, commit, rejected, accepted, TONNAGE_FIGURES)

// Returns the figure that `accepted` has for `measure`, unless `sample` was already exported under it. So an
// accepted figure stands in for main's only until main has caught up.
std::optional<double> newly_accepted(const AcceptedFigures& accepted, const std::string& measure,
                                     const Sample& sample);

// Whether `earlier` measured the same change, and so raises no limit that accepting `latest` would not.
bool is_like(const Sample& earlier, const Sample& latest);

// The successful, uncached and uncontended exports of one name on one runner class.
struct Series {
  static constexpr std::size_t max_samples = 200;

  std::string name;
  std::string runner;
  std::string model;  // both empty for a timed command
  std::string config;
  Timestamp accepted;           // the time of the sample that the baseline starts with
  std::vector<Sample> samples;  // in the order of their arrival, since runners' clocks may disagree

  // The index of the first sample that may count.
  [[nodiscard]] std::size_t baseline_start() const;

  // What a new export is compared with.
  [[nodiscard]] std::vector<Sample> baseline() const;
};
TONNAGE_JSON_FIELDS(Series, name, runner, model, config, accepted, samples)

Series read_series(const Store& store, const std::string& name, const std::string& runner);

// The series as an export that finished at `time` found it, with only the last `most` samples.
Series read_series_before(const Store& store, const std::string& name, const std::string& runner,
                          Timestamp time, std::size_t most);

// Gives the series of every runner class, for one name or for all.
std::vector<Series> list_series(const Store& store, const std::optional<std::string>& name);

// An export whose config newly accepts a time or a peak of memory starts the baseline afresh.
void add_sample(const Store& store, const Record& record);

// Starts the baseline afresh from the latest sample, and the rejected ones just before it that are like it.
Series accept_series(const Store& store, const std::string& name, const std::string& runner);

struct CellOutcome {
  std::string run;
  Timestamp run_began;
  std::string signature;  // empty unless it failed
  std::uint64_t run_order = 0;

  [[nodiscard]] std::uint64_t order() const { return store::order_or_time(run_order, run_began); }
};
TONNAGE_JSON_FIELDS(CellOutcome, run, run_began, signature, run_order)

// A cell's last known state on any runner class.
struct LastResult {
  std::string name;
  std::optional<CellOutcome> last;
  std::optional<CellOutcome> before_last;  // in another run, for a re-run to compare with
  // These figures are from the last export that was not cached.
  Seconds duration{};  // of all phases
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t bytes = 0;
};
TONNAGE_JSON_FIELDS(LastResult, name, last, before_last, duration, peak_rss_bytes, bytes)

// Names without a result are left out.
std::map<std::string, LastResult> read_last_results(const Store& store,
                                                    const std::vector<std::string>& names);

// Tells whether main's last result for the cell, in another run, had the same failure as `record`.
FailureBaseline compare_with_main(const Store& store, const Record& record);

void update_last_result(const Store& store, const Record& record);

}  // namespace tonnage::ledger
