#include "runner/budgets.hpp"

#include <cmath>

#include "base/text.hpp"
#include "gate/gate.hpp"

namespace tonnage::runner {
namespace {

using ledger::Figures;
using ledger::Finding;
using ledger::Level;
using matrix::Bound;
using matrix::format_amount;

// One bound of one measure, at one level.
class BudgetCheck {
public:
  BudgetCheck(const ledger::Record& record, const Figures& figures, const matrix::Settings& settings,
              const MainFigures& main, const Rerun& rerun, Finding draft, Bound bound,
              const matrix::Limit& limit)
      : record_(record),
        figures_(figures),
        settings_(settings),
        main_(main),
        rerun_(rerun),
        finding_(std::move(draft)),
        bound_(bound),
        limit_(limit) {}

  // The finding has no message if the measure is known to be within its limit.
  Finding run() && {
    finding_.against_main = is_relative(bound_) || !limit_.value;
    if (!finding_.against_main) finding_.limit = limit_.value;
    read_actual();
    if (finding_.message.empty() && finding_.against_main) derive_limit();
    if (finding_.message.empty()) compare();
    return std::move(finding_);
  }

private:
  [[nodiscard]] const std::string& measure() const { return finding_.measure; }

  [[nodiscard]] std::string budget_name() const {
    const std::string_view noun = finding_.level == Level::fail || !limit_.value ? "budget" : "warning level";
    return limit_.value ? fmt::format("the {} {} against main", printable(measure()), noun)
                        : fmt::format("the automatic {} {}", printable(measure()), noun);
  }

  void note(std::string_view lack) {
    finding_.message = fmt::format("{} {}", budget_name(), lack);
    finding_.level = Level::note;
  }

  // This step and the next three leave a message where they cannot go on.
  void read_actual() {
    if (const auto bad = figures_.bad_metrics.find(measure()); bad != figures_.bad_metrics.end()) {
      finding_.message =
          fmt::format("{} was {}, which is not one finite number", printable(measure()), quote(bad->second));
      return;
    }
    finding_.actual = measured(figures_, measure(), !is_ceiling(bound_));
    if (finding_.actual) return;
    finding_.message =
        fmt::format("{} has a budget, and was never printed or written to $METRICS", printable(measure()));
  }

  void derive_limit() {
    const bool needs_history =
        matrix::depends_on_the_machine(measure()) || (!limit_.value && matrix::is_metric(measure()));
    if (needs_history ? !main_.series : !main_.are_exports_readable) {
      finding_.against_main = false;
      finding_.message = fmt::format("{} cannot be checked without its history", budget_name());
      return;
    }
    needs_history ? read_history() : read_baseline();
    if (!finding_.message.empty()) return;
    finding_.limit =
        limit_.value ? relative_limit() : automatic_limit(reference_, measure(), settings_.buffer);
  }

  void read_baseline() {
    if (!main_.baseline) return note("needs a good export from main, and has none");
    if (take_accepted_figure()) return;
    const auto value = measured(*main_.baseline, measure(), !is_ceiling(bound_));
    if (!value) return note("needs main to report that metric, and it has not");
    reference_ = {*value};
    source_ = "main's";
  }

  void read_history() {
    if (limit_.value && measure() == matrix::time_measure && record_.contended)
      return note("needs the cell to run alone, and it ran beside others");
    if (take_accepted_figure()) return;
    reference_ = history_of(main_.samples(), measure());
    source_ = "main's median of";
    if (reference_.size() >= gate::min_samples) return;
    const std::string lack = fmt::format("needs {} samples from main on this runner class, and has {}",
                                         gate::min_samples, reference_.size());
    // An accepted export sets a limit at once. Otherwise the next few exports could set any baseline.
    if (reference_.empty() || main_.series->accepted == Timestamp()) return note(lack);
    lack_if_met_ = lack + "; until then, what was accepted sets it";
  }

  bool take_accepted_figure() {
    const auto accepted = main_.stand_in(settings_.accept, measure());
    if (!accepted) return false;
    reference_ = {*accepted};
    source_ = "the accepted";
    return true;
  }

  [[nodiscard]] double relative_limit() const {
    const double usual = gate::recent_median(reference_);
    const double allowance = limit_.is_percent ? std::abs(usual) * *limit_.value / 100 : *limit_.value;
    const double limit = is_ceiling(bound_) ? usual + allowance : usual - allowance;
    if (!matrix::depends_on_the_machine(measure())) return limit;
    const double least_noise = measure() == matrix::time_measure ? gate::min_added_seconds : min_added_memory;
    return std::max(limit, gate::upper_end_of_noise(reference_, least_noise));
  }

  [[nodiscard]] bool is_within_limit(double value) const {
    // In binary, 0.905 less 0.005 is not quite 0.9.
    const double rounding =
        is_relative(bound_) ? 1e-12 * std::max(std::abs(reference_.back()), std::abs(*finding_.limit)) : 0;
    return is_ceiling(bound_) ? value <= *finding_.limit + rounding : value >= *finding_.limit - rounding;
  }

  void compare() {
    double& actual = *finding_.actual;
    const bool is_confirmed =
        is_relative(bound_) && measure() == matrix::time_measure && finding_.level == Level::fail;
    for (int i = 0; is_confirmed && i < gate::confirmations && !is_within_limit(actual); ++i) {
      if (const auto again = rerun_()) actual = std::min(actual, again->seconds.count());
    }
    if (!is_within_limit(actual)) {
      finding_.message =
          fmt::format("{} was {}, {}{}", printable(measure()), format_amount(measure(), actual),
                      is_relative(bound_) ? describe_change() : describe_excess(), describe_same_on_main());
    } else if (!lack_if_met_.empty()) {
      note(lack_if_met_);
    }
  }

  // A change is not to blame for what main did before it.
  [[nodiscard]] std::string describe_same_on_main() const {
    if (!main_.later_failure || matrix::depends_on_the_machine(measure())) return "";
    const auto value = measured(*main_.later_failure, measure(), !is_ceiling(bound_));
    if (!value || is_within_limit(*value)) return "";
    return fmt::format("; main has the same fault, with {} in run {}", format_amount(measure(), *value),
                       printable(main_.later_failure->run));
  }

  [[nodiscard]] std::string describe_excess() const {
    const std::string_view noun = finding_.level == Level::warn ? "warning level"
                                  : is_ceiling(bound_)          ? "budget"
                                                                : "floor";
    return fmt::format("{} its {}{} of {}", is_ceiling(bound_) ? "over" : "under",
                       limit_.value ? "" : "automatic ", noun, format_amount(measure(), *finding_.limit));
  }

  [[nodiscard]] std::string describe_change() const {
    const double usual = gate::recent_median(reference_);
    std::string text = fmt::format(
        "{} {} {}; its {} is a {} of {}", describe_difference(measure(), *finding_.actual, usual), source_,
        format_amount(measure(), usual), finding_.level == Level::warn ? "warning level" : "budget",
        is_ceiling(bound_) ? "rise" : "drop", format_limit(measure(), limit_));
    if (!matrix::depends_on_the_machine(measure()) || figures_.sections.empty()) return text;
    const std::vector<ledger::Sample> samples = main_.samples();
    return text + "; it grew " + name_grown_section(measure(), figures_, {samples.begin(), samples.end()});
  }

  const ledger::Record& record_;
  const Figures& figures_;
  const matrix::Settings& settings_;
  const MainFigures& main_;
  const Rerun& rerun_;
  Finding finding_;
  Bound bound_;
  matrix::Limit limit_;
  std::vector<double> reference_;  // the figures that the limit is derived from
  std::string source_;             // whose they are
  std::string lack_if_met_;
};

// A section's figure now, and its recent median. The name is empty for what no section covers.
struct SectionGrowth {
  std::string name;
  double usual = 0;
  double now = 0;

  [[nodiscard]] double growth() const { return now - usual; }
};

double figure_of_section(std::string_view measure, const Figures& figures, const std::string& name) {
  double outside = *measured(figures, measure);
  for (const ledger::Section& section : figures.sections) {
    const double figure = measure == matrix::time_measure ? section.seconds.count()
                                                          : static_cast<double>(section.peak_rss_bytes);
    if (section.name == name && !name.empty()) return figure;
    if (measure == matrix::time_measure && !section.name.empty()) outside -= figure;
  }
  return name.empty() ? std::max(outside, 0.0) : 0;
}

// Memory that a section takes and keeps raises the later peaks too. So the blame goes back from the section
// with the highest peak, for as long as the one before grew about as much.
const SectionGrowth& blame_for_memory(const std::vector<SectionGrowth>& sections) {
  const SectionGrowth& whole = sections.back();
  const auto highest = std::max_element(sections.begin(), sections.end() - 1,
                                        [](const auto& a, const auto& b) { return a.now < b.now; });
  if (highest->now - whole.usual < whole.growth() / 2) return whole;
  auto blamed = highest;
  while (blamed != sections.begin() && std::prev(blamed)->growth() >= 0.8 * highest->growth()) --blamed;
  return *blamed;
}

}  // namespace

void judge_budgets(ledger::Record& record, const Figures& figures, const matrix::Settings& settings,
                   const MainFigures& main, const Rerun& rerun) {
  const auto check = [&](const std::string& measure, Level level, const matrix::Bounds& bounds) {
    for (const auto& [bound, limit] : bounds) {
      // A cache hit ran nothing that could have become slower or hungrier.
      if (!rerun && is_relative(bound) && matrix::depends_on_the_machine(measure)) continue;
      const Finding finding =
          BudgetCheck(record, figures, settings, main, rerun, {"budget", level, measure}, bound, limit).run();
      if (measure == matrix::time_measure && finding.limit && !record.budget_seconds)
        record.budget_seconds = Seconds(*finding.limit);
      // Each bound of a measure that is missing, or has no baseline, would say the same.
      if (!finding.message.empty() &&
          std::ranges::count(record.findings, finding.message, &Finding::message) == 0)
        add_finding(record, finding);
    }
  };
  for (const auto& [measure, limits] : settings.budget) {
    const auto count_failures = [&] {
      return std::ranges::count(record.findings, Level::fail, &Finding::level);
    };
    const auto earlier_failures = count_failures();
    check(measure, Level::fail, limits.fail);
    if (count_failures() == earlier_failures) check(measure, Level::warn, limits.warn);
  }
}

void add_finding(ledger::Record& record, Finding finding) {
  if (finding.level == Level::fail) record.status = ledger::Status::over_budget;
  record.findings.push_back(std::move(finding));
}

std::string failed_budget_of(const ledger::Record& record) {
  const auto failed = std::ranges::find_if(record.findings, [](const Finding& finding) {
    return finding.level == Level::fail && !matrix::depends_on_the_machine(finding.measure);
  });
  return failed != record.findings.end() ? failed->message : "";
}

double automatic_limit(const std::vector<double>& history, std::string_view measure,
                       const matrix::Buffer& buffer) {
  const double memory_floor = measure == matrix::memory_measure ? 64 * mib : 0;
  return gate::largest_with_buffer(history, buffer.percent,
                                   measure == matrix::time_measure ? buffer.at_least.count() : memory_floor);
}

std::string describe_difference(std::string_view measure, double now, double before) {
  const double difference = std::abs(now - before);
  std::string amount =
      matrix::is_metric(measure) ? fmt::format("{:.4g}", difference) : format_amount(measure, difference);
  if (!matrix::is_metric(measure) && before > 0) amount = format_percent(difference / before);
  return fmt::format("{} {} than", amount, now > before ? "more" : "less");
}

std::string name_grown_section(std::string_view measure, const Figures& now,
                               const std::vector<Figures>& before) {
  if (now.sections.empty() || before.empty()) return "in the export";
  std::vector<SectionGrowth> sections;
  sections.reserve(now.sections.size() + 1);
  for (const ledger::Section& section : now.sections) sections.push_back({section.name});
  sections.emplace_back();
  for (SectionGrowth& section : sections) {
    std::vector<double> earlier;
    earlier.reserve(before.size());
    for (const Figures& figures : before)
      earlier.push_back(figure_of_section(measure, figures, section.name));
    section.usual = gate::recent_median(earlier);
    section.now = figure_of_section(measure, now, section.name);
  }
  const bool is_time = measure == matrix::time_measure;
  const SectionGrowth& blamed =
      is_time ? *std::ranges::max_element(sections, {}, &SectionGrowth::growth) : blame_for_memory(sections);
  if (!is_time && blamed.name.empty()) return "outside its groups, or too briefly to tell in which";
  const std::string place = blamed.name.empty() ? "outside its groups" : "in " + quote(blamed.name);
  // On main the section may have been too short for a sample.
  if (!is_time && blamed.usual == 0)
    return fmt::format("mostly {}, to {}", place, format_amount(measure, blamed.now));
  return fmt::format("mostly {}, from {} to {}", place, format_amount(measure, blamed.usual),
                     format_amount(measure, blamed.now));
}

}  // namespace tonnage::runner
