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
};
TONNAGE_JSON_FIELDS(Section, name, seconds)

// What an export measured, without its setup, check or upload.
struct Figures {
  Seconds seconds{};
  Seconds cpu_seconds{};
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t bytes = 0;                         // of the outputs
  std::map<std::string, double> metrics;           // numbers that it printed
  std::map<std::string, std::string> bad_metrics;  // as printed: NaN, infinity, or a number that is unclear
  std::vector<Section> sections;
};
#define TONNAGE_FIGURES seconds, cpu_seconds, peak_rss_bytes, bytes, metrics, bad_metrics, sections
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
  std::string kind;  // budget, regression, creep or determinism
  Level level = Level::note;
  std::string measure;  // time, memory, size, new_bytes, or a metric's name
  std::optional<double> actual;
  std::optional<double> limit;
  std::string message;
};
TONNAGE_JSON_FIELDS(Finding, kind, level, measure, actual, limit, message)

enum class Baseline { none, new_failure, failing_on_main };
NLOHMANN_JSON_SERIALIZE_ENUM(Baseline, {{Baseline::none, "no_baseline"},
                                        {Baseline::new_failure, "new"},
                                        {Baseline::failing_on_main, "failing_on_main"}})

struct Failure {
  std::string cause;
  std::string phase;
  std::string message;
  std::string signature;  // equal for the same fault in any cell, run or machine
  std::vector<std::string> evidence;
  Baseline baseline = Baseline::none;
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
  std::vector<OutputFile> files;  // at most the first thousand
  std::vector<Finding> findings;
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
                    sent_bytes, requests, write_requests, digest, files, findings, failure, log, log_tail)

// Masks all text but the names that identify the cell. A record passes through here on its way into a store,
// and again on its way into a report, since an older one may hold a secret that was not recognised then.
void mask_secrets_in(Record& record);
void mask_secrets_in(Figures& figures);

}  // namespace tonnage::ledger
