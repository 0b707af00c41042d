#include "runner/cell_run.hpp"

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "inspect/data_files.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"
#include "runner/transfers.hpp"
#include "runner/workspace.hpp"
#include "store/protocol/commit.hpp"

namespace tonnage::runner {
namespace {

using ledger::Status;

// Says why a cell has no outputs to hand on.
std::string describe_lack(const ledger::Record& needed) {
  if (needed.status == Status::skipped) return "was skipped";
  if (needed.status == Status::over_budget) return "failed a budget: " + failed_budget_of(needed);
  return fmt::format("{} ({})", needed.status == Status::timed_out ? "timed out" : "failed",
                     needed.failure ? needed.failure->cause : name_of(needed.status));
}

}  // namespace

CellRun::CellRun(const matrix::Cell& cell, const store::Store& store, const Context& context,
                 const RunOptions& options, bool is_needed)
    : cell_(cell),
      store_(store),
      context_(context),
      options_(options),
      is_needed_(is_needed),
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

void CellRun::receive(const CellRun& needed) {
  const ledger::Record& result = needed.builder_.record();
  if (needed.handed_on_) {
    const auto need = std::ranges::find(cell_.settings.needs, result.name, &matrix::Need::cell);
    needed_[need->text] = needed.handed_on_;
    record().needs[result.name] = result.digest;
    return;
  }
  const bool is_cancelled = result.status == Status::cancelled || os::interruption() != 0;
  record().status = is_cancelled ? Status::cancelled : Status::skipped;
  if (!is_cancelled)
    record().reason = fmt::format("it needs {}, which {}", result.name, describe_lack(result));
}

void CellRun::produce() {
  record().started = record().provenance.time = now();
  try {
    builder_.attempt_with_retries(cell_.settings.retries,
                                  [this] { return as_error([this] { return attempt(); }); });
    if (cached_status_) record().status = *cached_status_;
  } catch (const Interrupted&) {
    record().status = Status::cancelled;
  } catch (const Error& error) {
    builder_.fail(diagnose::diagnosis_of(error, "scratch", "setup"));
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
      return diagnose::diagnosis_of(error, "cache_key", "cache");
    }
    if (!options_.force && use_cache()) return std::nullopt;
  }
  std::optional<Diagnosis> failure = run_phase("export", settings.run);
  if (failure && failure->cause != "bad_metrics") return failure;
  if (auto missing = list_outputs(); missing || (!failure && settings.check.empty()))
    return failure ? failure : missing;
  unchecked_outputs_ = std::exchange(outputs_, std::nullopt);
  if (!failure) failure = run_phase("check", settings.check);
  // An export may have taken an hour, so its outputs are kept unless the check has found them bad.
  const bool has_no_verdict = failure && (failure->cause == "bad_metrics" ||
                                          (failure->cause == "not_started" && failure->evidence.empty()));
  if (!has_no_verdict) unchecked_outputs_.reset();
  return failure ? failure : list_outputs();  // as the check left them
}

// Unchecked outputs never go under --keep, where a later step would take them for checked ones.
void CellRun::keep_unchecked_outputs() {
  const os::Path place = options_.state_directory / "unchecked" / path_of_name(cell_.name);
  try {
    os::remove_tree(place);
    workspace_->move_outputs(*unchecked_outputs_, place);
    context_.observer.say(fmt::format("{}: its outputs could not be checked, and are kept in {}", cell_.name,
                                      quote(place.native())));
  } catch (const Error& error) {
    context_.observer.report_error(error.what(), error.hint());
  }
}

std::optional<Diagnosis> CellRun::run_phase(const std::string& phase, const std::string& script) {
  if (script.empty()) return std::nullopt;
  context_.observer.say(fmt::format("==> {}: {}, at {}", cell_.name, phase, format_timestamp_briefly(now())));
  if (auto failure = check_needed_outputs(phase)) return failure;
  const Step step = run_script(*workspace_, phase, script);
  builder_.add(step);
  if (!step.succeeded()) return diagnose_step(step, cell_.settings, context_.failure_rules);
  return check_needed_outputs(phase);
}

std::optional<Diagnosis> CellRun::check_needed_outputs(const std::string& phase) {
  try {
    for (const auto& [text, outputs] : needed_) outputs->require_directory();
    return std::nullopt;
  } catch (const Error& error) {
    return diagnose::diagnosis_of(error, "needs", phase);
  }
}

Step CellRun::run_script(const Workspace& workspace, const std::string& phase, const std::string& script) {
  os::Command command = workspace.shell(script);
  if (!needed_.empty()) command.environment["IN"] = prepare_in_directory(needed_, workspace.links());
  return commands_.run(phase, std::move(command), cell_.settings,
                       phase == "setup" ? "" : workspace.metrics_file());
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
    // What was copied from $IN is read-only only because $IN is.
    for (store::Entry& entry : outputs.tree.entries) {
      if (!needed_.empty() && entry.type != store::EntryType::symlink) entry.mode |= 0200;
    }
    record().bytes = outputs.tree.total_size();
    outputs_ = std::move(outputs);
    return std::nullopt;
  } catch (const Error& error) {
    Diagnosis diagnosis = diagnose::diagnosis_of(error, "missing_output", "export");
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
                      {options_.state_directory, options_.work_directory(), store_.location()},
                      builder_.record().needs});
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
    if (options_.jobs == 1 && leaves_time_unchecked(*hit, cell_.settings))
      throw Error(ErrorKind::not_found, "the cached export ran beside others, so its time was never checked");
    // The budgets may have changed since, and the new version has to say whether it meets them.
    ledger::Record judged = record();
    static_cast<ledger::Figures&>(judged) = {};  // an earlier attempt may have left some
    judge_cache_hit(judged, *hit, cell_.settings, read_main_figures(store_, judged, context_));
    if (options_.keep_directory)
      pull_and_report(context_.observer, store_, hit->root, kept_path(), {}, before);
    if (cell_.settings.upload) {
      store::RootHeader header = header_for(judged);
      header.cutter = hit->root.header.cutter;
      const std::uint64_t last_write = store::find_last_write(store_, cell_.name, header.provenance);
      const auto committed =
          store::commit(store_, header, hit->root.tree, store::write_after(last_write)).root;
      if (!committed) throw Error(ErrorKind::not_found, "its cached outputs are no longer stored");
      ledger::cache_export(store_, inputs_->key, *committed, *hit);
      judged.stored = true;
    }
    record() = std::move(judged);
    describe_outputs(hit->root.tree);
    record().reason = fmt::format("cached: its inputs are as in run {}, which took {}", hit->run,
                                  format_duration(hit->figures.seconds));
    cached_status_ = record().status;
    composition_ = hit->composition;
    if (is_needed_ && failed_budget_of(record()).empty()) {
      hand_on([&observer = context_.observer, &store = store_, root = hit->root](const os::Path& directory) {
        pull_and_report(observer, store, root, directory, {}, store.backend().traffic());
      });
    }
  } catch (const Error& error) {
    context_.observer.say(
        fmt::format("{}: cache miss: {}{}", cell_.name, error.what(),
                    cell_.settings.upload ? "" : "; an export that is not uploaded is not cached"));
  }
  if (cached_status_) count_traffic(before);
  return cached_status_.has_value();
}

}  // namespace tonnage::runner
