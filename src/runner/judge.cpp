#include "runner/judge.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gate/gate.hpp"

namespace tonnage::runner {
namespace {

using ledger::Figures;
using ledger::Finding;
using ledger::Level;
using ledger::Sample;

constexpr std::string_view needs_to_run_alone = "time needs the cell to run alone";

std::string describe_growth(double before, double after) {
  return fmt::format("{:.0f}% slower", 100 * (after / before - 1));
}

// Adapts a rerun for the gate, and keeps its figures.
gate::Rerun timing(const Rerun& rerun, std::vector<Figures>& kept) {
  return [&rerun, &kept]() -> std::optional<double> {
    const auto figures = rerun();
    if (figures) kept.push_back(*figures);
    return figures ? std::optional(figures->seconds.count()) : std::nullopt;
  };
}

Finding regression_finding(const gate::Slowdown& slowdown, Level level, std::string_view reference,
                           const std::string& where) {
  return {"regression",
          level,
          std::string(matrix::time_measure),
          slowdown.seconds,
          slowdown.reference,
          fmt::format("regression: {} is {} than {} of {}, {}", format_duration(Seconds(slowdown.seconds)),
                      describe_growth(slowdown.reference, slowdown.seconds), reference,
                      format_duration(Seconds(slowdown.reference)), where),
          true};
}

std::optional<Finding> check_against_base(const ledger::Record& record, Level level, const Reruns& reruns) {
  std::vector<Figures> base_runs;
  std::vector<Figures> head_runs;
  const auto slowdown =
      gate::compare_with_base(timing(reruns.base, base_runs), timing(reruns.head, head_runs));
  if (slowdown)
    return regression_finding(*slowdown, level, "the base's best",
                              name_grown_section(matrix::time_measure, record, base_runs));
  if (head_runs.size() == gate::paired_runs) return std::nullopt;
  return Finding{
      .kind = "regression",
      .level = Level::warn,
      .measure = std::string(matrix::time_measure),
      .message = fmt::format("it could not be compared with the base, because a paired run of the {} failed",
                             base_runs.size() == head_runs.size() ? "base" : "head")};
}

std::optional<Finding> find_regression(const ledger::Record& record, const matrix::Settings& settings,
                                       const std::vector<Sample>& baseline, const Reruns& reruns) {
  const auto policy =
      settings.regression.value_or(reruns.base ? matrix::Regression::fail : matrix::Regression::warn);
  const Level level = policy == matrix::Regression::fail ? Level::fail : Level::warn;
  const std::vector<double> history = history_of(baseline, matrix::time_measure);
  if (reruns.base) {
    return gate::is_suspect(history, record.seconds.count()) ? check_against_base(record, level, reruns)
                                                             : std::nullopt;
  }
  std::vector<Figures> head_runs;
  const gate::Rerun confirm = level == Level::fail ? timing(reruns.head, head_runs) : gate::Rerun();
  const auto slowdown = gate::compare_with_history(history, record.seconds.count(), confirm);
  if (!slowdown) return std::nullopt;
  return regression_finding(
      *slowdown, level, "the recent median",
      name_grown_section(matrix::time_measure, record, {baseline.begin(), baseline.end()}));
}

bool limits_rise(const matrix::Settings& settings, std::string_view measure) {
  const auto limits = settings.budget.find(measure);
  const auto is_rise = [](matrix::Bound bound, const matrix::Limit& /*limit*/) {
    return bound == matrix::Bound::max_rise;
  };
  return limits != settings.budget.end() && limits->second.has_any(is_rise);
}

// A measure that has its own limit against main, or has just failed a budget, needs no further warning.
bool is_settled_by_budget(const ledger::Record& record, const matrix::Settings& settings,
                          std::string_view measure) {
  const auto has_failed = [&](const Finding& finding) {
    return finding.measure == measure && finding.level == Level::fail;
  };
  return limits_rise(settings, measure) || std::ranges::any_of(record.findings, has_failed);
}

void warn_of_growth(ledger::Record& record, std::string_view measure, double usual, std::string_view source,
                    const std::string& where = "") {
  const double actual = *measured(record, measure);
  add_finding(record, {"regression", Level::warn, std::string(measure), actual, usual,
                       fmt::format("regression: {} was {}, {} {} {}{}", measure,
                                   matrix::format_amount(measure, actual),
                                   describe_difference(measure, actual, usual), source,
                                   matrix::format_amount(measure, usual), where.empty() ? "" : ", " + where),
                       true});
}

void judge_size(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main) {
  constexpr double allowed_growth = 0.05;
  if (is_settled_by_budget(record, settings, matrix::size_measure)) return;
  if (!main.baseline) return record.unarmed.push_back("size needs a good export from main");
  const auto accepted = main.stand_in(settings.accept, std::string(matrix::size_measure));
  const double usual = accepted.value_or(main.baseline->bytes);
  if (static_cast<double>(record.bytes) > usual * (1 + allowed_growth))
    warn_of_growth(record, matrix::size_measure, usual, accepted ? "the accepted" : "main's");
}

// This and judge_time return false if main has too few samples for them.
bool judge_memory(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main) {
  constexpr std::string_view measure = matrix::memory_measure;
  if (is_settled_by_budget(record, settings, measure)) return true;
  const std::vector<Sample> samples = main.samples();
  const auto accepted = main.stand_in(settings.accept, std::string(measure));
  if (!accepted && samples.size() < gate::min_samples) return false;
  const std::vector<double> history = accepted ? std::vector{*accepted} : history_of(samples, measure);
  const double usual = gate::recent_median(history);
  const double limit =
      gate::upper_end_of_noise(history, std::max(min_added_memory, gate::min_growth * usual));
  if (static_cast<double>(record.peak_rss_bytes) > limit) {
    warn_of_growth(record, measure, usual, accepted ? "the accepted" : "the recent median of",
                   name_grown_section(measure, record, {samples.begin(), samples.end()}));
  }
  return true;
}

bool judge_time(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main,
                const Reruns& reruns) {
  constexpr std::string_view measure = matrix::time_measure;
  // An export that ran beside others is slower than its history for no fault of its own. A comparison with a
  // base checkout runs alone, and still counts.
  if (record.contended && !reruns.base) {
    if (!limits_rise(settings, measure)) record.unarmed.emplace_back(needs_to_run_alone);
    return true;
  }
  const auto accepted = main.stand_in(settings.accept, std::string(measure));
  if (accepted && record.seconds.count() <= automatic_limit({*accepted}, measure, settings.buffer))
    return true;
  std::vector<Sample> baseline = main.samples();
  const bool has_own_limit = limits_rise(settings, measure) && !settings.regression && !reruns.base;
  if (!has_own_limit && !reruns.base && baseline.size() < gate::min_samples) return false;
  if (auto regression = has_own_limit ? std::nullopt : find_regression(record, settings, baseline, reruns)) {
    add_finding(record, *regression);
    return true;
  }
  if (!record.contended) baseline.push_back({record, now(), record.provenance.run, record.provenance.commit});
  if (const auto creep = describe_creep(baseline))
    add_finding(record,
                {.kind = "creep", .level = Level::warn, .measure = std::string(measure), .message = *creep});
  return true;
}

}  // namespace

void judge(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main,
           const std::optional<formats::Composition>& composition, const Reruns& reruns) {
  relate_to_main(record, settings, main, composition);
  judge_budgets(record, record, settings, main, reruns.head);
  if (settings.regression == matrix::Regression::off) return;
  if (composition) judge_size(record, settings, main);
  const bool has_memory = judge_memory(record, settings, main);
  const bool has_time = judge_time(record, settings, main, reruns);
  if (has_memory && has_time) return;
  const std::string_view one = has_time ? "memory needs" : "time needs";
  record.unarmed.push_back(fmt::format("{} {} samples from main on this runner class",
                                       has_memory || has_time ? one : "time and memory need",
                                       gate::min_samples));
}

void judge_cache_hit(ledger::Record& record, const ledger::CachedExport& hit,
                     const matrix::Settings& settings, const MainFigures& main) {
  record.status = ledger::Status::cached;
  record.bytes = hit.figures.bytes;
  record.add_metrics_of(hit.figures);
  relate_to_main(record, settings, main, hit.composition);
  judge_budgets(record, hit.figures, settings, main, {});
  if (leaves_time_unchecked(hit, settings)) record.unarmed.emplace_back(needs_to_run_alone);
  if (settings.regression != matrix::Regression::off) judge_size(record, settings, main);
}

bool leaves_time_unchecked(const ledger::CachedExport& hit, const matrix::Settings& settings) {
  return hit.contended && limits_rise(settings, matrix::time_measure);
}

std::optional<std::string> describe_creep(const std::vector<Sample>& samples) {
  const auto creep = gate::find_creep(history_of(samples, matrix::time_measure));
  if (!creep) return std::nullopt;
  const auto label = [&](std::size_t index) {
    const Sample& sample = samples[index];
    return printable(sample.commit.empty() ? sample.run : abbreviate(sample.commit));
  };
  return fmt::format("creep: the export has become {}, from {} to {}, beginning in {}..{}",
                     describe_growth(creep->before, creep->now), format_duration(Seconds(creep->before)),
                     format_duration(Seconds(creep->now)), label(creep->last_steady),
                     label(creep->first_grown));
}

}  // namespace tonnage::runner
