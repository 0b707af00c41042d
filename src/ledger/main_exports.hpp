// Main's recent exports of one name, from every runner class, cached or not, and stored or not. One of them
// is the baseline for a new export's size and metrics. They share one object, which only main writes.
#pragma once

#include "ci/git.hpp"
#include "formats/composition.hpp"
#include "ledger/history.hpp"

namespace tonnage::ledger {

// Only a budget on its size or on a metric makes one `rejected`, since a slow export is still a good one.
struct MainExport : Sample {
  std::uint64_t run_order = 0;
  Timestamp run_began;
  std::string runner;
  std::string runner_family;
  std::string digest;
  std::string composition;           // a key of MainExports::compositions, or empty
  bool accepted_afterwards = false;  // by `tonnage accept`
  bool timed = false;                // a command under `time`, which may share its name with a cell
};
TONNAGE_JSON_FIELDS(MainExport, time, run, commit, rejected, accepted, bytes, metrics, metric_ranges,
                    run_order, run_began, runner, runner_family, digest, composition, accepted_afterwards,
                    timed)

// Who is asking for a baseline.
struct BaselineQuery {
  std::string runner;
  std::string runner_family;
  std::optional<std::uint64_t> own_order;  // of the run, if that is main's too
  ci::Ancestry ancestry;
  bool timed = false;
};

// Where a baseline stands in relation to the base of the code that is compared with it.
enum class Placement {
  up_to_base,  // or no base is known
  unknown,     // neither Git nor the clock could place it
  after_base,  // main has no good export up to the base, so this is the oldest since
};

struct BaselineChoice {
  const MainExport* baseline = nullptr;
  Placement placement = Placement::up_to_base;
  const MainExport* later_failure = nullptr;  // main's newest export up to the base, if that is not good
};

struct MainExports {
  static constexpr std::size_t max_exports = 100;

  std::string name;
  std::vector<MainExport> exports;                           // by their runs' order, the oldest first
  std::map<std::string, formats::Composition> compositions;  // most exports share theirs

  // Adds the series' samples that are older than every export, as those from an earlier tonnage are.
  void extend_with(const Series& series);

  // Chooses the newest good export at or before the query's base, or else the nearest to that.
  [[nodiscard]] BaselineChoice choose_baseline(const BaselineQuery& query) const;
};
TONNAGE_JSON_FIELDS(MainExports, name, exports, compositions)

MainExports read_main_exports(const Store& store, const std::string& name);

void add_main_export(const Store& store, const Record& record, bool is_good,
                     const std::optional<formats::Composition>& composition);

// Makes the exports of a run good, or those of the newest one. An empty `runner` means every class. The bad
// exports just before them that have like figures become good too. Returns those that changed, the newest
// first.
std::vector<MainExport> accept_main_exports(const Store& store, const std::string& name,
                                            const std::optional<std::string>& run, const std::string& runner);

}  // namespace tonnage::ledger
