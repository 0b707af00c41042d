#include "runner/judge.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "gate/gate.hpp"
#include "inspect/difference.hpp"

namespace tonnage::runner {
namespace {

using ledger::Figures;
using ledger::Finding;
using ledger::Level;
using ledger::Sample;

std::optional<double> measured(const Figures& figures, std::string_view measure) {
  if (measure == matrix::time_measure) return figures.seconds.count();
  if (measure == matrix::memory_measure) return figures.peak_rss_bytes;
  if (measure == matrix::size_measure) return figures.bytes;
  const auto metric = figures.metrics.find(std::string(measure));
  return metric != figures.metrics.end() ? std::optional(metric->second) : std::nullopt;
}

std::vector<double> history_of(const std::vector<Sample>& samples, std::string_view measure) {
  std::vector<double> values;
  for (const Sample& sample : samples) {
    if (const auto value = measured(sample, measure)) values.push_back(*value);
  }
  return values;
}

std::string format_amount(std::string_view measure, double amount) {
  if (measure == matrix::time_measure) return format_duration(Seconds(amount));
  return matrix::is_metric(measure) ? fmt::format("{:.10g}", amount)
                                    : format_size(static_cast<std::uint64_t>(amount));
}

std::string describe_growth(double before, double after) {
  return fmt::format("{:.0f}% slower", 100 * (after / before - 1));
}

void add_finding(ledger::Record& record, Finding finding) {
  if (finding.level == Level::fail) record.status = ledger::Status::over_budget;
  record.findings.push_back(std::move(finding));
}

// Returns a finding, unless the measure is known to be within its limit.
std::optional<Finding> check_limit(Finding finding, const matrix::Limit& limit, const matrix::Buffer& buffer,
                                   const Figures& figures, const std::optional<ledger::Series>& series,
                                   ledger::Record& record) {
  const std::string& measure = finding.measure;
  const std::vector<Sample> baseline = series && !limit.value ? series->baseline() : std::vector<Sample>();
  const std::size_t sample_count = history_of(baseline, measure).size();
  finding.limit = limit.value;
  if (const auto bad = figures.bad_metrics.find(measure); bad != figures.bad_metrics.end()) {
    finding.actual.reset();
    finding.message =
        fmt::format("{} was {}, which is not one finite number", printable(measure), quote(bad->second));
    return finding;
  }
  if (!limit.value && !series) {
    finding.message =
        fmt::format("the automatic {} budget cannot be checked without its history", printable(measure));
    return finding;
  }
  if (!finding.actual) {
    finding.message = fmt::format("{} has a budget, and the export never printed it", printable(measure));
    return finding;
  }
  const bool is_early = !limit.value && sample_count < gate::min_samples;
  const auto note_that_it_is_early = [&](std::string_view until_then) {
    finding.level = Level::note;
    finding.message =
        fmt::format("the automatic {} budget needs {} samples from main on this runner class, and has {}{}",
                    measure, gate::min_samples, sample_count, until_then);
    return finding;
  };
  // An accepted export sets a limit at once. Otherwise the next few exports could set any baseline.
  if (is_early && (sample_count == 0 || series->accepted == Timestamp())) return note_that_it_is_early("");
  if (!limit.value) finding.limit = suggest_limit(baseline, measure, buffer);
  if (measure == matrix::time_measure && !record.budget_seconds)
    record.budget_seconds = Seconds(*finding.limit);
  if (finding.actual <= finding.limit)
    return is_early ? std::optional(note_that_it_is_early("; until then, what was accepted sets it"))
                    : std::nullopt;
  finding.message = fmt::format("{} was {}, over its {}{} of {}", printable(measure),
                                format_amount(measure, *finding.actual), limit.value ? "" : "automatic ",
                                finding.level == Level::fail ? "budget" : "warning level",
                                format_amount(measure, *finding.limit));
  return finding;
}

// Seconds by section, with what no section covers under "".
std::map<std::string, double> section_times(const Figures& figures) {
  std::map<std::string, double> times{{"", figures.seconds.count()}};
  for (const auto& [name, seconds] : figures.sections) {
    times[name] += seconds.count();
    times[""] -= seconds.count();
  }
  return times;
}

std::string name_grown_phase(const Figures& now, const std::vector<Figures>& before) {
  if (now.sections.empty()) return "in the export";
  std::string description;
  double largest_growth = -HUGE_VAL;
  for (const auto& [name, seconds] : section_times(now)) {
    std::vector<double> earlier;
    earlier.reserve(before.size());
    for (const Figures& figures : before) earlier.push_back(section_times(figures)[name]);
    const double usual = gate::median({gate::recent(earlier).begin(), gate::recent(earlier).end()});
    if (seconds - usual <= largest_growth) continue;
    largest_growth = seconds - usual;
    description =
        fmt::format("mostly {}, from {} to {}", name.empty() ? "outside its groups" : "in " + quote(name),
                    format_duration(Seconds(std::max(usual, 0.0))), format_duration(Seconds(seconds)));
  }
  return description;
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
                      format_duration(Seconds(slowdown.reference)), where)};
}

std::optional<Finding> check_against_base(const ledger::Record& record, Level level, const Reruns& reruns) {
  std::vector<Figures> base_runs;
  std::vector<Figures> head_runs;
  const auto slowdown =
      gate::compare_with_base(timing(reruns.base, base_runs), timing(reruns.head, head_runs));
  if (slowdown)
    return regression_finding(*slowdown, level, "the base's best", name_grown_phase(record, base_runs));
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
  return regression_finding(*slowdown, level, "the recent median",
                            name_grown_phase(record, {baseline.begin(), baseline.end()}));
}

ledger::Finding determinism_finding(ledger::Level level, std::optional<double> new_bytes,
                                    std::string_view message) {
  return {.kind = "determinism",
          .level = level,
          .measure = "new_bytes",
          .actual = new_bytes,
          .message = std::string(message)};
}

}  // namespace

void judge_budgets(ledger::Record& record, const Figures& figures, const matrix::Settings& settings,
                   const std::optional<ledger::Series>& series) {
  for (const auto& [measure, limits] : settings.budget) {
    for (const auto& [level, limit] :
         {std::pair(Level::fail, limits.fail), std::pair(Level::warn, limits.warn)}) {
      const Finding draft{"budget", level, measure, measured(figures, measure)};
      const auto finding =
          limit ? check_limit(draft, *limit, settings.buffer, figures, series, record) : std::nullopt;
      if (finding) add_finding(record, *finding);
      if (finding && finding->level == Level::fail) break;
    }
  }
}

std::string failed_budget_of(const ledger::Record& record) {
  const auto failed = std::ranges::find_if(record.findings, [](const Finding& finding) {
    return finding.level == Level::fail && finding.measure != matrix::time_measure &&
           finding.measure != matrix::memory_measure;
  });
  return failed != record.findings.end() ? failed->message : "";
}

void judge_time(ledger::Record& record, const matrix::Settings& settings, const ledger::Series& series,
                const Reruns& reruns) {
  if (settings.regression == matrix::Regression::off) return;
  // An export that ran beside others is slower than its history for no fault of its own. A comparison with a
  // base checkout runs alone, and still counts.
  if (record.contended && !reruns.base) return;
  std::vector<Sample> baseline = series.baseline();
  if (auto regression = find_regression(record, settings, baseline, reruns))
    return add_finding(record, *regression);
  if (!record.contended) baseline.push_back({record, now(), record.provenance.run, record.provenance.commit});
  if (const auto creep = describe_creep(baseline)) {
    add_finding(record, {.kind = "creep",
                         .level = Level::warn,
                         .measure = std::string(matrix::time_measure),
                         .message = *creep});
  }
}

std::optional<double> suggest_limit(const std::vector<Sample>& samples, std::string_view measure,
                                    const matrix::Buffer& buffer) {
  const std::vector<double> history = history_of(samples, measure);
  if (history.empty()) return std::nullopt;
  // A small process's peak memory moves by megabytes from run to run.
  const double memory_floor = measure == matrix::memory_measure ? 64 * mib : 0;
  return gate::largest_with_buffer(history, buffer.percent,
                                   measure == matrix::time_measure ? buffer.at_least.count() : memory_floor);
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

ledger::Finding compare_exports(ci::Observer& observer, const store::Source& first,
                                const store::Source& second) {
  constexpr std::size_t max_lines = 20;
  const inspect::Difference difference = compare(
      *inspect::open_local("the first export", first, inspect::StoredSizes::skip),
      *inspect::open_local("the second", second, inspect::StoredSizes::skip), inspect::LoneNames::count);
  if (difference.files.empty())
    return determinism_finding(ledger::Level::note, 0, "a second export gave the same bytes");
  const std::string text = as_text(difference, max_lines);
  for (const std::string_view line : split(trim(text), '\n')) observer.say(line);
  return determinism_finding(ledger::Level::warn, difference.new_bytes,
                             "not deterministic: a second export differs in " + summarize(difference));
}

ledger::Finding determinism_unknown(std::string_view reason) {
  return determinism_finding(ledger::Level::warn, std::nullopt,
                             fmt::format("a second export could not be compared: {}", reason));
}

}  // namespace tonnage::runner
