// One cell, from its commands to its record. cell_run.cpp produces its outputs, and cell_finish.cpp does the
// rest.
#pragma once

#include <optional>

#include "matrix/cells.hpp"
#include "runner/input_key.hpp"
#include "runner/judge.hpp"
#include "runner/needed_outputs.hpp"
#include "runner/record_builder.hpp"

namespace tonnage::runner {

struct RunOptions {
  os::Path directory;     // where commands run
  os::Path config_place;  // see ci::place_in_repository
  std::vector<std::string> secrets;
  os::Path state_directory;  // for logs, scratch, and outputs that could not be uploaded
  std::optional<os::Path> keep_directory;
  std::size_t jobs = 1;
  std::uint64_t jobs_memory = 0;         // what cells that run together may need between them
  bool force = false;                    // export even on a cache hit
  bool check_determinism = false;        // export again, and compare
  std::vector<matrix::Cell> base_cells;  // as the base checkout's own config file has them
  std::string invocation = "tonnage";    // with --file, for commands that a hint offers

  // Outputs are written on the volume that they may be kept on, so keeping them is a rename.
  [[nodiscard]] os::Path work_directory() const { return keep_directory.value_or(state_directory / "work"); }
};

class CellRun {
public:
  CellRun(const matrix::Cell& cell, const store::Store& store, const Context& context,
          const RunOptions& options, bool is_needed);

  // Checks `requires`. Returns false when that settles the cell, and only finish() is left.
  bool admit();

  // Takes the outputs of a finished cell that this one needs. If that has no good ones, this cell is settled.
  void receive(const CellRun& needed);
  [[nodiscard]] bool is_settled() const { return builder_.record().status != ledger::Status::missing; }
  [[nodiscard]] bool has_all_it_needs() const { return needed_.size() == cell_.settings.needs.size(); }

  // Leaves the outputs to the cells that have received them, so that they go when the last of those finishes.
  void release_outputs() { handed_on_.reset(); }

  // Runs the commands, or finds their result in the cache. Other cells may be doing the same.
  void produce();

  // Judges, uploads and records. Nothing else may run meanwhile, so that this distorts no measurement.
  // Returns the store's error, if it had one.
  std::optional<Error> finish();

  [[nodiscard]] ledger::Record& record() { return builder_.record(); }

private:
  struct PhaseScript {
    std::string phase;
    std::string script;
  };

  std::optional<Diagnosis> attempt();
  std::optional<Diagnosis> run_phase(const std::string& phase, const std::string& script);
  std::optional<Diagnosis> check_needed_outputs(const std::string& phase);
  Step run_script(const Workspace& workspace, const std::string& phase, const std::string& script);
  std::optional<Diagnosis> list_outputs();
  [[nodiscard]] Inputs read_own_inputs() const;
  void keep_unchecked_outputs();
  bool use_cache();
  void drop_key_if_inputs_changed();
  Step repeat(const Workspace& workspace, std::initializer_list<PhaseScript> scripts);
  std::optional<ledger::Figures> export_again(const matrix::Cell& cell, const os::Path& directory);
  void judge();
  ledger::Finding check_determinism();
  std::optional<Error> judge_and_deliver();
  void hand_on(NeededOutputs::Fill fill);
  void hand_on_outputs();
  void upload();
  bool keep_outputs(const std::optional<Error>& reason);
  [[nodiscard]] std::string upload_command() const;
  [[nodiscard]] store::RootHeader header_for(const ledger::Record& judged) const;
  void count_traffic(const backend::Traffic& since);
  void describe_outputs(const store::Tree& tree);
  [[nodiscard]] os::Path kept_path() const;

  const matrix::Cell& cell_;
  const store::Store& store_;
  const Context& context_;
  const RunOptions& options_;
  const bool is_needed_;  // by another cell
  RecordBuilder builder_;
  CommandRunner commands_;
  std::optional<Workspace> workspace_;
  std::optional<store::Source> outputs_;
  std::optional<store::Source> unchecked_outputs_;  // until the check has given its verdict
  std::optional<Inputs> inputs_;                    // while the outputs may be cached under them
  std::optional<ledger::Status> cached_status_;     // set by a cache hit
  std::optional<formats::Composition> composition_;
  Needed needed_;
  std::shared_ptr<NeededOutputs> handed_on_;
};

}  // namespace tonnage::runner
