#include "runner/timed_command.hpp"

#include "ci/observer.hpp"
#include "ledger/runs.hpp"
#include "os/signals.hpp"
#include "runner/judge.hpp"
#include "runner/record_builder.hpp"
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
                   const store::Store* store) {
  // Only the first run's output is the command's result.
  CommandRunner commands(context.observer, timed.log.native() + ".reruns",
                         {.timestamps = context.timestamps});
  const auto rerun_in = [&](const os::Path& directory) -> Rerun {
    return [&, directory]() -> std::optional<ledger::Figures> {
      context.observer.say(
          fmt::format("{}: running it again in {}, to compare", timed.name, directory.native()));
      const Step step =
          commands.run("export", {.arguments = timed.arguments, .directory = directory}, timed.settings);
      return step.outcome.succeeded() ? std::optional(step.figures) : std::nullopt;
    };
  };
  const ledger::Series series =
      store != nullptr ? builder.read_series(*store).value_or(ledger::Series()) : ledger::Series();
  judge_budgets(builder.record(), builder.record(), timed.settings, series);
  judge_time(builder.record(), timed.settings, series,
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
  store::Store* store = nullptr;
  // The run begins before the command, or a slow command would make it newer than runs that began meanwhile.
  or_warn(context, timed.name, [&] {
    store::prepare_for_writing(open_store());
    ledger::join_run(open_store(), record.provenance);
    store = &open_store();
  });
  try {
    builder.attempt_with_retries(timed.settings.retries, [&]() -> std::optional<Diagnosis> {
      const Step step =
          commands.run("export", {.arguments = timed.arguments, .inherit_input = true}, timed.settings);
      builder.add(step);
      return step.outcome.succeeded()
                 ? std::nullopt
                 : std::optional(diagnose_step(step, timed.settings, context.failure_rules));
    });
    if (record.exported()) judge_command(builder, timed, context, store);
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
