#include "runner/cell_run.hpp"

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "inspect/data_files.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"
#include "runner/judge.hpp"
#include "runner/transfers.hpp"
#include "runner/workspace.hpp"
#include "store/local/credential_check.hpp"
#include "store/protocol/commit.hpp"

namespace tonnage::runner {
namespace {

using ledger::Status;

Diagnosis diagnosis_of(const Error& error, const std::string& cause, const std::string& phase) {
  return {.cause = cause, .phase = phase, .message = error.what(), .hint = error.hint()};
}

}  // namespace

CellRun::CellRun(const matrix::Cell& cell, const store::Store& store, const Context& context,
                 const RunOptions& options)
    : cell_(cell),
      store_(store),
      context_(context),
      options_(options),
      builder_(context, cell.name, cell.model, cell.config),
      commands_(context.observer, log_path(options.state_directory, cell.name),
                {.label = options.jobs > 1 ? cell.name : "", .timestamps = context.timestamps}) {}

bool CellRun::admit() {
  record().reason = cell_.settings.skip;
  if (const auto variables = missing_variables(cell_); !variables.empty() && record().reason.empty()) {
    record().reason = fmt::format("it requires {}, which is not set", join(variables, " and "));
  }
  if (!record().reason.empty()) {
    record().status = Status::skipped;
    return false;
  }
  const auto programs = missing_programs(cell_, options_.directory);
  if (!programs.empty()) builder_.fail(diagnose::program_not_found("requires", programs.front()));
  return programs.empty();
}

void CellRun::produce() {
  record().started = record().provenance.time = now();
  try {
    builder_.attempt_with_retries(cell_.settings.retries,
                                  [this] { return as_error([this] { return attempt(); }); });
    if (cache_hit_)
      std::tie(record().status, record().findings, record().budget_seconds) =
          std::tie(cache_hit_->status, cache_hit_->findings, cache_hit_->budget_seconds);
  } catch (const Interrupted&) {
    record().status = Status::cancelled;
  } catch (const Error& error) {
    builder_.fail(diagnosis_of(error, "scratch", "setup"));
  }
  record().log = commands_.log_path();
  if (unchecked_outputs_) keep_unchecked_outputs();
  if (!outputs_) workspace_.reset();
}

std::optional<Diagnosis> CellRun::attempt() {
  const matrix::Settings& settings = cell_.settings;
  outputs_.reset();
  workspace_.emplace(cell_, options_.directory, options_.work_directory());
  if (auto failure = run_phase("setup", settings.setup)) return failure;
  // The key is read after the setup, which may install the very tools and weights that it describes.
  if (settings.cache) {
    try {
      inputs_ = read_own_inputs();
    } catch (const FailedFingerprint& failed) {
      Diagnosis diagnosis = diagnose_step(failed.step, settings, context_.failure_rules);
      diagnosis.message =
          fmt::format("the fingerprint {} failed: {}", quote(failed.script), diagnosis.message);
      return diagnosis;
    } catch (const Error& error) {
      return diagnosis_of(error, "cache_key", "cache");
    }
    if (!options_.force && use_cache()) return std::nullopt;
  }
  if (auto failure = run_phase("export", settings.run)) return failure;
  if (auto failure = list_outputs(); failure || settings.check.empty()) return failure;
  unchecked_outputs_ = std::exchange(outputs_, std::nullopt);
  const std::optional<Diagnosis> failure = run_phase("check", settings.check);
  if (!failure || failure->cause != "not_started" || !failure->evidence.empty()) unchecked_outputs_.reset();
  return failure ? failure : list_outputs();  // as the check left them
}

// Unchecked outputs never go under --keep, where a later step would take them for checked ones.
void CellRun::keep_unchecked_outputs() {
  const os::Path place = options_.state_directory / "unchecked" / path_of_name(cell_.name);
  try {
    os::remove_tree(place);
    workspace_->move_outputs(*unchecked_outputs_, place);
    context_.observer.say(fmt::format("{}: the check did not finish, and the outputs are kept in {}",
                                      cell_.name, quote(place.native())));
  } catch (const Error& error) {
    context_.observer.report_error(error.what(), error.hint());
  }
}

std::optional<Diagnosis> CellRun::run_phase(const std::string& phase, const std::string& script) {
  if (script.empty()) return std::nullopt;
  context_.observer.say(fmt::format("==> {}: {}, at {}", cell_.name, phase, format_timestamp_briefly(now())));
  const Step step = commands_.run(phase, workspace_->shell(script), cell_.settings);
  builder_.add(step);
  return step.outcome.succeeded()
             ? std::nullopt
             : std::optional(diagnose_step(step, cell_.settings, context_.failure_rules));
}

std::optional<Diagnosis> CellRun::list_outputs() {
  try {
    store::Source outputs = store::list_source(workspace_->out(), {.patterns = cell_.settings.outputs});
    if (outputs.files.empty()) throw Error(ErrorKind::failed, "it wrote no file to $OUT");
    for (const inspect::DataFileUse& use : inspect::find_data_files(outputs)) {
      if (use.is_met_by(outputs.tree)) continue;
      throw Error(ErrorKind::failed, "{}, which is cut short, or is not among the outputs", use.describe())
          .with_hint("write that file into \"$OUT\", and let `outputs` match it");
    }
    record().bytes = outputs.tree.total_size();
    outputs_ = std::move(outputs);
    return std::nullopt;
  } catch (const Error& error) {
    Diagnosis diagnosis = diagnosis_of(error, "missing_output", "export");
    std::vector<std::string> names;
    for (const os::DirectoryEntry& entry : os::list_directory(workspace_->out())) names.push_back(entry.name);
    diagnosis.evidence = {"$OUT holds " + (names.empty() ? "nothing" : printable(join_some(names)))};
    if (diagnosis.hint.empty())
      diagnosis.hint = "the export must write its outputs into the directory \"$OUT\"";
    return diagnosis;
  }
}

Inputs CellRun::read_own_inputs() const {
  return read_inputs(cell_, *workspace_,
                     {options_.config_place,
                      context_.runner.family,
                      options_.secrets,
                      {options_.state_directory, options_.work_directory(), store_.location()}});
}

// If an input changed during the export, the outputs may be of the old inputs, of the new, or of both.
void CellRun::drop_key_if_inputs_changed() {
  std::string changes;
  try {
    changes = describe_changes(*inputs_, read_own_inputs());
  } catch (const FailedFingerprint& failed) {
    changes = fmt::format("the fingerprint {} began to fail", quote(failed.script));
  } catch (const Error& error) {
    changes = error.what();
  }
  if (changes.empty()) return;
  context_.observer.say(fmt::format("{}: not cached, because while it ran {}", cell_.name, changes));
  inputs_.reset();
}

// Any error here counts as a cache miss.
bool CellRun::use_cache() {
  const backend::Traffic before = store_.backend().traffic();
  try {
    const auto hit = ledger::find_cached_export(store_, cell_.name, inputs_->key);
    if (!hit)
      throw Error(ErrorKind::not_found, "{}",
                  explain_miss(inputs_->key, ledger::read_last_inputs(store_, cell_.name)));
    // The budgets may have changed since, and the new version has to say whether it meets them.
    ledger::Record judged;
    judged.status = Status::cached;
    judge_budgets(judged, hit->figures, cell_.settings, builder_.read_series(store_));
    if (options_.keep_directory)
      pull_and_report(context_.observer, store_, hit->root, kept_path(), {}, before);
    if (cell_.settings.upload) {
      store::RootHeader header = header_for(judged);
      header.cutter = hit->root.header.cutter;
      const std::uint64_t last_write = store::find_last_write(store_, cell_.name, header.provenance);
      const auto committed = store::commit(store_, header, hit->root.tree, last_write).root;
      if (!committed) throw Error(ErrorKind::not_found, "its cached outputs are no longer stored");
      ledger::cache_export(store_, inputs_->key, *committed, hit->run, hit->figures);
      record().stored = true;
    }
    describe_outputs(hit->root.tree);
    record().reason = fmt::format("cached: its inputs are as in run {}, which took {}", hit->run,
                                  format_duration(hit->figures.seconds));
    cache_hit_ = std::move(judged);
  } catch (const Error& error) {
    context_.observer.say(
        fmt::format("{}: cache miss: {}{}", cell_.name, error.what(),
                    cell_.settings.upload ? "" : "; an export that is not uploaded is not cached"));
  }
  if (cache_hit_) count_traffic(before);
  return cache_hit_.has_value();
}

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
    if (!cell_.is_skipped()) as_error([this] { builder_.save(store_); });
  } catch (const Error& error) {
    context_.observer.report_error(
        fmt::format("the result of {} is not recorded: {}", cell_.name, error.what()), error.hint());
    store_error = store_error.value_or(error);
  }
  outputs_.reset();
  workspace_.reset();
  return store_error;
}

void CellRun::judge() {
  const std::optional<ledger::Series> series = builder_.read_series(store_);
  judge_budgets(record(), record(), cell_.settings, series);
  Reruns reruns{.head = [this] { return export_again(cell_, options_.directory); }};
  if (context_.base) {
    const auto own = std::ranges::find(options_.base_cells, cell_.name, &matrix::Cell::name);
    const matrix::Cell& base_cell = own != options_.base_cells.end() && !own->is_skipped() ? *own : cell_;
    reruns.base = [this, &base_cell] { return export_again(base_cell, *context_.base); };
  }
  judge_time(record(), cell_.settings, series.value_or(ledger::Series()), reruns);
}

// Runs the scripts again without adding to the record. Returns the step that failed, or else the last.
Step CellRun::repeat(const Workspace& workspace, std::initializer_list<PhaseScript> scripts) {
  Step last;
  for (const auto& [phase, script] : scripts) {
    if (script.empty()) continue;
    last = commands_.run(phase, workspace.shell(script), cell_.settings);
    if (!last.outcome.succeeded()) break;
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
    if (last.outcome.succeeded()) figures = last.figures;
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
    if (!last.outcome.succeeded()) {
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
    builder_.fail(diagnosis_of(error, "secret", "upload"));
    return std::nullopt;
  } catch (const Error& failure) {
    if (!keep_outputs(failure)) return failure;
    const Error error =
        failure.with_hint("{}{}the outputs are kept; to finish the upload, run\n  {}", failure.hint(),
                          failure.hint().empty() ? "" : "\n  ", upload_command());
    builder_.fail(diagnosis_of(error, "upload", "upload"));
    return failure;
  }
  if (options_.keep_directory) keep_outputs(std::nullopt);
  return std::nullopt;
}

// Returns whether they were moved. If not, the cell has failed, and its message starts with `reason`.
bool CellRun::keep_outputs(const std::optional<Error>& reason) {
  try {
    const os::ShutdownGrace grace;
    if (!options_.keep_directory) os::remove_tree(kept_path());
    mention_others(context_.observer, kept_path(), workspace_->move_outputs(*outputs_, kept_path()));
    return true;
  } catch (const Error& error) {
    builder_.fail(diagnosis_of(reason ? error.within(reason->what()) : error, "keep", "upload"));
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
  // A slow export is not cached, or re-running the job would hide the regression.
  const bool is_suspect = std::ranges::count(record().findings, "regression", &ledger::Finding::kind) > 0;
  if (inputs_ && record().status == Status::passed && !is_suspect)
    ledger::cache_export(store_, inputs_->key, pushed.root, record().provenance.run, record());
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
