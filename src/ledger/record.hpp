// What became of one cell in one attempt of a run. The members' names are those of the JSON output.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/format/provenance.hpp"
#include "store/format/store.hpp"

namespace tonnage::ledger {

using store::Key;
using store::Kind;
using store::main_scope;
using store::Provenance;
using store::Store;
namespace keys = store::keys;

enum class Status { missing, passed, cached, failed, timed_out, over_budget, skipped, cancelled };
NLOHMANN_JSON_SERIALIZE_ENUM(Status, {{Status::missing, "missing"},
                                      {Status::passed, "passed"},
                                      {Status::cached, "cached"},
                                      {Status::failed, "failed"},
                                      {Status::timed_out, "timed_out"},
                                      {Status::over_budget, "over_budget"},
                                      {Status::skipped, "skipped"},
                                      {Status::cancelled, "cancelled"}})

inline std::string name_of(Status status) {
  return Json(status);
}

// What the export marked with ::group:: lines.
struct Section {
  std::string name;
  Seconds seconds{};
  std::uint64_t peak_rss_bytes = 0;  // 0 if it ended between two samples
};
TONNAGE_JSON_FIELDS(Section, name, seconds, peak_rss_bytes)

struct MetricRange {
  double min = 0;
  double max = 0;
};
TONNAGE_JSON_FIELDS(MetricRange, min, max)

// What an export measured. Its setup, check and upload add no time or memory, but its check may add metrics.
struct Figures {
  Seconds seconds{};
  Seconds cpu_seconds{};
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t bytes = 0;                // of the outputs
  std::map<std::string, double> metrics;  // of several values the largest, or the smallest under a floor
  std::map<std::string, MetricRange> metric_ranges;  // only for the metrics whose values differed
  std::map<std::string, std::string> bad_metrics;    // as printed: NaN, infinity, or a number that is unclear
  std::vector<Section> sections;

  void add_metric(const std::string& name, double value);
  void add_metrics_of(const Figures& other);

  // The metric must be there.
  [[nodiscard]] MetricRange range_of(const std::string& name) const;
};
#define TONNAGE_FIGURES \
  seconds, cpu_seconds, peak_rss_bytes, bytes, metrics, metric_ranges, bad_metrics, sections
TONNAGE_JSON_FIELDS(Figures, TONNAGE_FIGURES)

struct Phase {
  std::string name;  // setup, export, check or upload
  Timestamp started;
  Seconds seconds{};
};
TONNAGE_JSON_FIELDS(Phase, name, started, seconds)

enum class Level { note, warn, fail };
NLOHMANN_JSON_SERIALIZE_ENUM(Level, {{Level::note, "note"}, {Level::warn, "warn"}, {Level::fail, "fail"}})

// Something that the gate, or the check of determinism, has to say.
struct Finding {
  std::string kind;  // budget, regression, creep, baseline or determinism
  Level level = Level::note;
  std::string measure;  // time, memory, size, new_bytes, or a metric's name
  std::optional<double> actual;
  std::optional<double> limit;
  std::string message;
  bool against_main = false;  // the limit follows main's figures, so accepting the export lifts it

  // A note on a budget says that it could not be checked.
  [[nodiscard]] bool is_unarmed_budget() const { return kind == "budget" && level == Level::note; }
};
TONNAGE_JSON_FIELDS(Finding, kind, level, measure, actual, limit, message, against_main)

// What a cell was compared with.
struct Baseline {
  std::string run;
  std::string commit;
  std::string runner;
  std::string digest;
  std::uint64_t bytes = 0;
  std::map<std::string, double> metrics;
  // These two are not that one export's. They are main's recent medians on the cell's own runner class.
  std::optional<Seconds> seconds;
  std::optional<std::uint64_t> peak_rss_bytes;
};
TONNAGE_JSON_FIELDS(Baseline, run, commit, runner, digest, bytes, metrics, seconds, peak_rss_bytes)

// The figures of the config's `accept`, by measure.
using AcceptedFigures = std::map<std::string, double>;

enum class FailureBaseline { none, new_failure, failing_on_main };
NLOHMANN_JSON_SERIALIZE_ENUM(FailureBaseline, {{FailureBaseline::none, "no_baseline"},
                                               {FailureBaseline::new_failure, "new"},
                                               {FailureBaseline::failing_on_main, "failing_on_main"}})

struct Failure {
  std::string cause;
  std::string phase;
  std::string message;
  std::string signature;  // equal for the same fault in any cell, run or machine
  std::vector<std::string> evidence;
  FailureBaseline baseline = FailureBaseline::none;
};
TONNAGE_JSON_FIELDS(Failure, cause, phase, message, signature, evidence, baseline)

struct OutputFile {
  std::string path;
  std::uint64_t bytes = 0;
  std::string digest;
};
TONNAGE_JSON_FIELDS(OutputFile, path, bytes, digest)

struct Record : Figures {
  std::string name;
  std::string model;
  std::string config;
  Status status = Status::missing;
  std::string reason;  // why it was skipped, or which run a cached one came from
  std::string runner;  // the runner class
  // The runner class if the user named it, or else only the platform, because a re-run may land on any CPU.
  std::string runner_family;
  Provenance provenance;
  Timestamp started;
  Timestamp finished;
  std::vector<Phase> phases;
  std::optional<Seconds> budget_seconds;
  bool flaky = false;      // it succeeded on a retry
  bool contended = false;  // other cells ran beside it
  bool stored = false;
  std::uint64_t sent_bytes = 0;
  std::uint64_t requests = 0;
  std::optional<std::uint64_t> write_requests;  // those priced as writes; older records do not say
  std::string digest;
  std::vector<OutputFile> files;             // at most the first thousand
  std::map<std::string, std::string> needs;  // the digest of each cell that it was made from
  std::optional<Baseline> baseline;
  std::string change;  // how its dtypes, operators or files differ from the baseline's
  AcceptedFigures accepted;
  std::vector<Finding> findings;
  std::vector<std::string> unarmed;  // why each check that needs no config could not be made
  std::optional<Failure> failure;
  std::string log;  // its path on the runner
  std::string log_tail;

  // The outputs are good, whatever the gate made of them.
  [[nodiscard]] bool exported() const {
    return status == Status::passed || status == Status::cached || status == Status::over_budget;
  }
};
TONNAGE_JSON_FIELDS(Record, name, model, config, status, reason, TONNAGE_FIGURES, runner, runner_family,
                    provenance, started, finished, phases, budget_seconds, flaky, contended, stored,
                    sent_bytes, requests, write_requests, digest, files, needs, baseline, change, accepted,
                    findings, unarmed, failure, log, log_tail)

// Masks all text but the names that identify the cell. A record passes through here on its way into a store,
// and again on its way into a report, since an older one may hold a secret that was not recognised then.
void mask_secrets_in(Record& record);
void mask_secrets_in(Figures& figures);

}  // namespace tonnage::ledger
