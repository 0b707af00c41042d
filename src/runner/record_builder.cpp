#include "runner/record_builder.hpp"

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "diagnose/diagnosis.hpp"
#include "ledger/runs.hpp"
#include "os/signals.hpp"
#include "runner/budgets.hpp"

namespace tonnage::runner {
namespace {

using ledger::Status;

void announce_failure(ci::Observer& observer, const ledger::Record& record, const std::string& hint,
                      const std::string& prefix) {
  const ledger::Failure& failure = *record.failure;
  std::string message = fmt::format("{} {} in {} ({}): {}", record.name,
                                    record.status == Status::timed_out ? "timed out" : "failed",
                                    failure.phase, failure.cause, failure.message);
  for (const std::string& line : failure.evidence) message += "\n  | " + line;
  observer.annotate({ci::Severity::error, record.name, message});
  if (!record.log.empty()) message += "\n  full log: " + printable(record.log);
  observer.report_error(message, hint);
  observer.say(fmt::format("{}{}{}: {}", prefix, prefix.empty() || prefix.ends_with(' ') ? "" : " ",
                           record.name, failure.signature));
}

void announce_success(ci::Observer& observer, const ledger::Record& record) {
  for (const ledger::Finding& finding : record.findings) {
    const std::string message = fmt::format("{}: {}", record.name, finding.message);
    if (finding.level == ledger::Level::fail) observer.report_error(message);
    if (finding.level == ledger::Level::warn) observer.warn(message);
    if (finding.level == ledger::Level::note) observer.say(message);
    if (finding.level == ledger::Level::note) continue;
    observer.annotate({finding.level == ledger::Level::fail ? ci::Severity::error : ci::Severity::warning,
                       record.name, finding.message});
  }
  if (!record.change.empty()) observer.say(fmt::format("{}: against main, {}", record.name, record.change));
  if (record.seconds == Seconds(0)) return observer.say(fmt::format("{}: {}", record.name, record.reason));
  observer.say(fmt::format("{}: {} in {} (CPU {}, peak memory {}){}", record.name,
                           record.status == Status::passed ? "passed" : "ran over budget",
                           format_duration(record.seconds), format_duration(record.cpu_seconds),
                           format_size(record.peak_rss_bytes),
                           record.flaky ? ", flaky: it needed a retry" : ""));
}

}  // namespace

RecordBuilder::RecordBuilder(const Context& context, const std::string& name, const std::string& model,
                             const std::string& config)
    : context_(context) {
  record_.name = name;
  record_.provenance = context.provenance;
  record_.model = record_.provenance.model = model;
  record_.config = record_.provenance.config = config;
  record_.runner = context.runner.name;
  record_.runner_family = context.runner.family;
  record_.started = record_.provenance.time = now();
}

void RecordBuilder::add(const Step& step) {
  record_.phases.push_back({step.phase, step.started, step.figures.seconds});
  if (step.phase == "export") static_cast<ledger::Figures&>(record_) = step.figures;
  if (step.phase == "check") record_.add_metrics_of(step.figures);
}

void RecordBuilder::attempt_with_retries(int retries,
                                         const std::function<std::optional<Diagnosis>()>& attempt) {
  for (int retry = 0;; ++retry) {
    const std::optional<Diagnosis> diagnosis = attempt();
    if (!diagnosis) {
      record_.status = Status::passed;
      record_.flaky = retry > 0;
      return;
    }
    if (!diagnosis->transient || retry == retries) return fail(*diagnosis);
    const Seconds pause(std::min(1 << retry, 30));
    context_.observer.warn(fmt::format("{} failed in {} ({}): {}; retry {} of {} starts in {}", record_.name,
                                       diagnosis->phase, diagnosis->cause, diagnosis->message, retry + 1,
                                       retries, format_duration(pause)));
    os::sleep_for(pause);
    record_.phases.clear();
  }
}

void RecordBuilder::fail(const Diagnosis& diagnosis) {
  record_.status = diagnosis.timed_out ? Status::timed_out : Status::failed;
  record_.failure = {diagnosis.cause, diagnosis.phase, diagnosis.message,
                     signature_of(diagnosis, record_.model, record_.config), diagnosis.evidence};
  record_.log_tail = join(diagnosis.log_tail, "\n");
  hint_ = diagnosis.hint;
}

void RecordBuilder::conclude(const std::string& how_to_repeat) {
  ci::Observer& observer = context_.observer;
  mask_secrets_in(record_);
  if (record_.exported()) return announce_success(observer, record_);
  if (record_.status == Status::skipped)
    return observer.say(fmt::format("{}: skipped: {}", record_.name, printable(record_.reason)));
  if (!record_.failure) return observer.say(fmt::format("{}: {}", record_.name, name_of(record_.status)));
  const std::string separator = hint_.empty() || how_to_repeat.empty() ? "" : "; ";
  announce_failure(observer, record_, hint_ + separator + how_to_repeat, context_.failure_rules.prefix);
}

void RecordBuilder::save(const store::Store& store, const std::optional<formats::Composition>& composition) {
  record_.finished = now();
  if (record_.failure) record_.failure->baseline = ledger::compare_with_main(store, record_);
  ledger::write_record(store, record_);
  if (store.scope() != store::main_scope || (!record_.exported() && !record_.failure)) return;
  std::vector<std::function<void()>> updates = {[&] { ledger::update_last_result(store, record_); }};
  if (record_.exported())
    updates.emplace_back(
        [&] { ledger::add_main_export(store, record_, failed_budget_of(record_).empty(), composition); });
  if (record_.exported() && record_.seconds > Seconds(0) && !record_.contended)
    updates.emplace_back([&] { ledger::add_sample(store, record_); });
  store.in_parallel(updates);
}

}  // namespace tonnage::runner
