// The second half of a cell: judging its outputs, storing them, and handing them on.
#include "base/text.hpp"
#include "inspect/composition.hpp"
#include "os/signals.hpp"
#include "runner/cell_run.hpp"
#include "runner/determinism.hpp"
#include "runner/transfers.hpp"
#include "store/local/credential_check.hpp"

namespace tonnage::runner {

using ledger::Status;

std::optional<Error> CellRun::finish() {
  std::optional<Error> store_error;
  try {
    if (record().status == Status::missing || outputs_) os::check_interruption();
    if (outputs_) store_error = judge_and_deliver();
  } catch (const Interrupted&) {
    if (outputs_ && !record().stored && keep_outputs(std::nullopt))
      context_.observer.say(
          fmt::format("{}: the finished outputs are kept in {}", cell_.name, quote(kept_path().native())));
    if (!record().stored) record().status = Status::cancelled;
  }
  const bool was_store_at_fault = store_error.has_value();
  builder_.conclude(was_store_at_fault ? ""
                                       : fmt::format("to run it alone: {} run --cells {}",
                                                     options_.invocation, shell_word(cell_.name)));
  try {
    const os::ShutdownGrace grace;
    // The plan already says which cells the config skips.
    if (!cell_.is_skipped()) as_error([this] { builder_.save(store_, composition_); });
  } catch (const Error& error) {
    context_.observer.report_error(
        fmt::format("the result of {} is not recorded: {}", cell_.name, error.what()), error.hint());
    store_error = store_error.value_or(error);
  }
  outputs_.reset();
  workspace_.reset();
  needed_.clear();
  return store_error;
}

void CellRun::judge() {
  composition_ = inspect::composition_of(*outputs_);
  Reruns reruns{.head = [this] { return export_again(cell_, options_.directory); }};
  if (context_.base) {
    const auto own = std::ranges::find(options_.base_cells, cell_.name, &matrix::Cell::name);
    const matrix::Cell& base_cell = own != options_.base_cells.end() && !own->is_skipped() ? *own : cell_;
    reruns.base = [this, &base_cell] { return export_again(base_cell, *context_.base); };
  }
  runner::judge(record(), cell_.settings, read_main_figures(store_, record(), context_), composition_,
                reruns);
}

// Runs the scripts again without adding to the record. Returns the step that failed, or else the last.
Step CellRun::repeat(const Workspace& workspace, std::initializer_list<PhaseScript> scripts) {
  Step last;
  for (const auto& [phase, script] : scripts) {
    if (script.empty()) continue;
    last = run_script(workspace, phase, script);
    if (!last.succeeded()) break;
  }
  return last;
}

std::optional<ledger::Figures> CellRun::export_again(const matrix::Cell& cell, const os::Path& directory) {
  context_.observer.say(
      fmt::format("==> {}: exporting again in {}, to compare", cell_.name, printable(directory.native())));
  std::optional<ledger::Figures> figures;
  best_effort([&] {
    // The setup runs each time, because it may be what installs this checkout's code.
    const Workspace workspace(cell, directory, options_.work_directory());
    const Step last = repeat(workspace, {{"setup", cell.settings.setup}, {"export", cell.settings.run}});
    if (last.succeeded()) figures = last.figures;
  });
  return figures;
}

ledger::Finding CellRun::check_determinism() {
  context_.observer.say(fmt::format("==> {}: exporting again, to compare the outputs", cell_.name));
  const matrix::Settings& settings = cell_.settings;
  try {
    const Workspace workspace(cell_, options_.directory, options_.work_directory());
    // The check runs too, because it may have changed the first outputs.
    const Step last =
        repeat(workspace, {{"setup", settings.setup}, {"export", settings.run}, {"check", settings.check}});
    if (!last.succeeded()) {
      return determinism_unknown(fmt::format("it failed in {}: {}", last.phase,
                                             diagnose_step(last, settings, context_.failure_rules).message));
    }
    return compare_exports(context_.observer, *outputs_,
                           store::list_source(workspace.out(), {.patterns = settings.outputs}));
  } catch (const Error& error) {
    return determinism_unknown(error.what());
  }
}

// An export may have taken an hour, so whatever goes wrong here, its outputs are not thrown away.
std::optional<Error> CellRun::judge_and_deliver() {
  try {
    as_error([this] {
      if (inputs_ && cell_.settings.upload) drop_key_if_inputs_changed();
      judge();
      if (options_.check_determinism) record().findings.push_back(check_determinism());
      if (cell_.settings.upload) return upload();
      describe_outputs(store::digest_source(*outputs_));
    });
  } catch (const store::HoldsCredential& refusal) {
    if (!keep_outputs(refusal)) return std::nullopt;
    const Error error = refusal.with_hint(
        "the outputs are kept in {}; take the secret out, or leave that file out of `outputs`",
        quote(kept_path().native()));
    builder_.fail(diagnose::diagnosis_of(error, "secret", "upload"));
    return std::nullopt;
  } catch (const Error& failure) {
    if (!keep_outputs(failure)) return failure;
    const Error error =
        failure.with_hint("{}{}the outputs are kept; to finish the upload, run\n  {}", failure.hint(),
                          failure.hint().empty() ? "" : "\n  ", upload_command());
    builder_.fail(diagnose::diagnosis_of(error, "upload", "upload"));
    return failure;
  }
  if (options_.keep_directory && !keep_outputs(std::nullopt)) return std::nullopt;
  if (is_needed_ && failed_budget_of(record()).empty()) hand_on_outputs();
  return std::nullopt;
}

void CellRun::hand_on(NeededOutputs::Fill fill) {
  handed_on_ = std::make_shared<NeededOutputs>(cell_.name, record().digest, options_.work_directory(),
                                               std::move(fill));
}

// The files are placed at once, before the workspace goes. If that fails, the cells that need them say so.
void CellRun::hand_on_outputs() {
  hand_on([this](const os::Path& directory) {
    if (options_.keep_directory) return copy_outputs(*outputs_, kept_path(), directory);
    workspace_->move_outputs(*outputs_, directory);
  });
  best_effort([&] { handed_on_->require_directory(); });
}

// Returns whether they were moved. If not, the cell has failed, and its message starts with `reason`.
bool CellRun::keep_outputs(const std::optional<Error>& reason) {
  try {
    const os::ShutdownGrace grace;
    if (!options_.keep_directory) os::remove_tree(kept_path());
    mention_others(context_.observer, kept_path(), workspace_->move_outputs(*outputs_, kept_path()));
    return true;
  } catch (const Error& error) {
    builder_.fail(diagnose::diagnosis_of(reason ? error.within(reason->what()) : error, "keep", "upload"));
    return false;
  }
}

// The command stores the same version that this cell would have stored, on whatever machine it is run.
std::string CellRun::upload_command() const {
  const store::RootHeader header = header_for(builder_.record());
  const std::uint32_t attempt = header.provenance.attempt;
  return fmt::format("{}tonnage push --store {} --run {} --scope {} --runner {}{} -- {} {}",
                     attempt > 1 ? fmt::format("TONNAGE_ATTEMPT={} ", attempt) : "",
                     shell_word(store_.location()), shell_word(header.provenance.run),
                     shell_word(store_.scope()), shell_word(header.writer.runner),
                     header.is_good() ? "" : " --failed-budget " + shell_word(header.failed_budget),
                     shell_word(cell_.name), shell_word(std::filesystem::absolute(kept_path()).native()));
}

void CellRun::upload() {
  const backend::Traffic before = store_.backend().traffic();
  const Timestamp started = now();
  const store::Pushed pushed =
      push_and_report(context_.observer, store_, header_for(record()), *outputs_, before);
  record().stored = true;
  record().phases.push_back({"upload", started, now() - started});
  count_traffic(before);
  describe_outputs(pushed.tree);
  // A slow or hungry export is not cached, or re-running the job would hide the regression.
  const bool is_suspect = std::ranges::any_of(record().findings, [](const ledger::Finding& finding) {
    const bool is_growth =
        finding.kind == "regression" || (finding.against_main && finding.level == ledger::Level::warn);
    return is_growth && matrix::depends_on_the_machine(finding.measure);
  });
  if (inputs_ && record().status == Status::passed && !is_suspect)
    ledger::cache_export(store_, inputs_->key, pushed.root,
                         {record().provenance.run, record(), composition_, record().contended});
}

store::RootHeader CellRun::header_for(const ledger::Record& judged) const {
  return {.name = cell_.name,
          .provenance = builder_.record().provenance,
          .writer = context_.writer,
          .failed_budget = failed_budget_of(judged)};
}

void CellRun::count_traffic(const backend::Traffic& since) {
  const backend::Traffic traffic = store_.backend().traffic() - since;
  record().sent_bytes = traffic.sent_bytes;
  record().requests = traffic.requests;
  record().write_requests = traffic.write_requests;
}

void CellRun::describe_outputs(const store::Tree& tree) {
  constexpr std::size_t max_files = 1000;
  record().bytes = tree.total_size();
  record().digest = tree.content_digest().hex();
  for (const store::Entry& entry : tree.entries) {
    if (entry.type != store::EntryType::file || record().files.size() == max_files) continue;
    record().files.push_back({entry.path, entry.size, entry.digest.hex()});
  }
}

os::Path CellRun::kept_path() const {
  return options_.keep_directory.value_or(options_.state_directory / "kept") / path_of_name(cell_.name);
}

}  // namespace tonnage::runner
