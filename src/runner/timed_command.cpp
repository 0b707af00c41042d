#include "runner/timed_command.hpp"

#include "ci/observer.hpp"
#include "ledger/runs.hpp"
#include "os/signals.hpp"
#include "runner/judge.hpp"
#include "runner/record_builder.hpp"
#include "runner/workspace.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::runner {
namespace {

void or_warn(const Context& context, const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    context.observer.warn(fmt::format("the time of {} is not recorded: {}", name, error.what()));
  }
}

void judge_command(RecordBuilder& builder, const TimedCommand& timed, const Context& context,
                   const store::Store* store, const os::Path& metrics_file) {
  // Only the first run's output is the command's result.
  CommandRunner commands(context.observer, timed.log.native() + ".reruns",
                         {.timestamps = context.timestamps});
  const auto rerun_in = [&](const os::Path& directory) -> Rerun {
    return [&, directory]() -> std::optional<ledger::Figures> {
      context.observer.say(
          fmt::format("{}: running it again in {}, to compare", timed.name, directory.native()));
      const Step step = commands.run("export", {.arguments = timed.arguments, .directory = directory},
                                     timed.settings, metrics_file);
      return step.succeeded() ? std::optional(step.figures) : std::nullopt;
    };
  };
  ledger::Record& record = builder.record();
  MainFigures main = store != nullptr ? read_main_figures(*store, record, context) : MainFigures();
  // Under `time` a failure of the store is only a warning, so what could not be read counts as absent.
  if (!main.series) main.series.emplace();
  main.are_exports_readable = true;
  judge(record, timed.settings, main, std::nullopt,
        {rerun_in("."), context.base ? rerun_in(*context.base) : Rerun()});
}

}  // namespace

ledger::Record time_command(const TimedCommand& timed, const Context& context,
                            const std::function<store::Store&()>& open_store) {
  RecordBuilder builder(context, timed.name);
  ledger::Record& record = builder.record();
  CommandRunner commands(
      context.observer, timed.log,
      {.timestamps = context.timestamps, .passes_through = true, .pass_stdout = timed.pass_stdout});
  // The command may report no metrics, so it must run even where no temporary directory can be made.
  std::optional<os::Scratch> scratch;
  best_effort([&] { scratch.emplace(make_temporary_scratch()); });
  const os::Path metrics_file = scratch ? scratch->path() / "metrics" : "";
  store::Store* store = nullptr;
  // The run begins before the command, or a slow command would make it newer than runs that began meanwhile.
  or_warn(context, timed.name, [&] {
    store::prepare_for_writing(open_store());
    ledger::join_run(open_store(), record.provenance);
    store = &open_store();
  });
  try {
    builder.attempt_with_retries(timed.settings.retries, [&]() -> std::optional<Diagnosis> {
      const Step step = commands.run("export", {.arguments = timed.arguments, .inherit_input = true},
                                     timed.settings, metrics_file);
      builder.add(step);
      return step.succeeded() ? std::nullopt
                              : std::optional(diagnose_step(step, timed.settings, context.failure_rules));
    });
    if (record.exported()) judge_command(builder, timed, context, store, metrics_file);
  } catch (const Interrupted&) {
    record.status = ledger::Status::cancelled;
  }
  record.log = commands.log_path();
  builder.conclude();

  const os::ShutdownGrace grace;
  if (store == nullptr) return record;
  or_warn(context, timed.name, [&] {
    ledger::announce_run(*store, record.provenance, context.writer.author);
    builder.save(*store);
  });
  return record;
}

}  // namespace tonnage::runner
