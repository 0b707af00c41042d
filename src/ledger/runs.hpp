// Runs: when each began, which cells it selected, and what became of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ledger/record.hpp"
#include "store/format/store.hpp"

namespace tonnage::ledger {

struct RunStart {
  std::string run;
  Timestamp began;
  std::string commit;
  std::string ref;
  std::uint64_t run_order = 0;
  std::uint64_t after_main = 0;
  std::string author;  // only on the timeline

  [[nodiscard]] std::uint64_t order() const { return store::order_or_time(run_order, began); }
};
TONNAGE_JSON_FIELDS(RunStart, run, began, commit, ref, run_order, after_main, author)

RunStart start_of(const Provenance& provenance);

// Gives `provenance` the beginning and order that the run's first writer recorded. Returns whether this call
// was that writer.
bool join_run(const Store& store, Provenance& provenance);

// Gives the store a run that began in another, so that its own later runs are newer, and a re-run is not.
void adopt_run(const Store& store, const Provenance& provenance);

// Puts a joined run on the timeline, where `summary` looks for the latest run that has cells.
void announce_run(const Store& store, const Provenance& provenance, const std::string& author);

// The newest first, without any that is damaged.
std::vector<RunStart> recent_runs(const Store& store, const std::string& scope, std::size_t most);

// The newest announced run, from the reader's own scope before main. As with versions, one in the scope
// `local` comes first only if it is the author's own, and newer. Throws ErrorKind::damaged rather than give
// an older one.
std::optional<RunStart> latest_run(const Store& store, const std::string& author);

struct PlannedCell {
  std::string name;
  std::string model;
  std::string config;
  std::string skip;  // the reason, if it is not to run
};
TONNAGE_JSON_FIELDS(PlannedCell, name, model, config, skip)

struct Plan {
  std::uint32_t attempt = 1;
  bool running = false;  // written by the runner of these cells, and not only by a planner
  std::vector<PlannedCell> cells;
  // These tell a runner's records from those of another that runs the same cells.
  std::string runner_family;
  std::string job;
};
TONNAGE_JSON_FIELDS(Plan, attempt, running, cells, runner_family, job)

void write_plan(const Store& store, const std::string& run, const Plan& plan);
void write_record(const Store& store, const Record& record);

// The names of each shard's cells.
using Split = std::vector<std::vector<std::string>>;

// The first split that a shard of this run proposed for the same cells. Empty when the store cannot make
// shards agree, because it ignores conditional writes.
std::optional<Split> agree_on_split(const Store& store, const std::string& run, const Split& proposal);

// Everything that was written about a run, in one store or gathered from several.
struct RunLog {
  std::vector<Plan> plans;
  std::vector<Record> records;
  std::vector<std::string> damage;  // a message for each object that could not be read

  [[nodiscard]] bool empty() const { return plans.empty() && records.empty() && damage.empty(); }

  // Adds what the store has, from the reader's own scope if that knows the run, or else from main.
  void gather(const Store& store, const std::string& run);

  // The final record of each cell on each runner class, in the order planned. A cell with none is `missing`.
  [[nodiscard]] std::vector<Record> resolve() const;
};

}  // namespace tonnage::ledger
