#include "report/changes.hpp"

#include <cmath>

#include "base/text.hpp"
#include "matrix/budget.hpp"
#include "report/escaping.hpp"

namespace tonnage::report {
namespace {

constexpr std::size_t max_listed_metrics = 6;

// Six digits are enough, unless they would make two different values of a metric look the same.
std::string format_figure(std::string_view measure, double value, std::optional<double> other = {}) {
  if (!matrix::is_metric(measure)) return matrix::format_amount(measure, value);
  const std::string brief = fmt::format("{:.6g}", value);
  return other && *other != value && fmt::format("{:.6g}", *other) == brief ? fmt::format("{}", value)
                                                                            : brief;
}

std::string old_and_new(std::string_view measure, std::optional<double> before, double now) {
  if (!before || *before == now) return format_figure(measure, now);
  std::string text = format_figure(measure, *before, now) + " → " + format_figure(measure, now, before);
  if (*before == 0) return text;
  return fmt::format("{} ({}{})", text, now > *before ? '+' : '-',
                     format_percent(std::abs((now - *before) / *before)));
}

std::string compare_metrics(const ledger::Record& cell) {
  const std::map<std::string, double>& before = cell.baseline->metrics;
  std::vector<std::pair<int, std::string>> ranked;
  const auto add = [&](const std::string& name, bool differs, const std::string& text) {
    const bool has_finding = std::ranges::count(cell.findings, name, &ledger::Finding::measure) > 0;
    ranked.emplace_back(differs ? (has_finding ? 0 : 1) : 2, name + " " + text);
  };
  for (const auto& [name, value] : cell.metrics) {
    const auto old = before.find(name);
    const bool is_new = old == before.end();
    add(name, is_new || old->second != value,
        is_new ? format_figure(name, value) + " (new)" : old_and_new(name, old->second, value));
  }
  for (const auto& [name, value] : before) {
    if (!cell.metrics.contains(name)) add(name, true, format_figure(name, value) + " → not reported");
  }
  std::ranges::sort(ranked);
  std::vector<std::string> texts;
  texts.reserve(ranked.size());
  for (auto& [rank, text] : ranked) texts.push_back(std::move(text));
  return join_some(texts, max_listed_metrics);
}

// The figure is rounded up, so that the export meets even a budget that allows no rise.
std::string figure_to_accept(const ledger::Finding& finding) {
  if (finding.measure == matrix::time_measure) return fmt::format("{}s", std::ceil(*finding.actual));
  if (finding.measure == matrix::memory_measure)
    return fmt::format("{}MiB", std::ceil(*finding.actual / mib));
  if (finding.measure == matrix::size_measure) return fmt::format("{:.0f}B", *finding.actual);
  return fmt::format("{}", *finding.actual);
}

}  // namespace

Changes changes_of(const ledger::Record& cell) {
  const ledger::Baseline& main = *cell.baseline;
  Changes changes{.metrics = compare_metrics(cell), .why = cell.change};
  if (!cell.digest.empty())
    changes.size = old_and_new(matrix::size_measure, main.bytes, static_cast<double>(cell.bytes));
  if (cell.seconds > Seconds(0)) {
    changes.time =
        old_and_new(matrix::time_measure, main.seconds ? std::optional(main.seconds->count()) : std::nullopt,
                    cell.seconds.count());
    changes.memory =
        old_and_new(matrix::memory_measure, main.peak_rss_bytes, static_cast<double>(cell.peak_rss_bytes));
  }
  if (changes.why.empty() && !cell.digest.empty() && !main.digest.empty())
    changes.why = cell.digest == main.digest ? "the files are the same" : "the files have other contents";
  return changes;
}

bool has_changed(const ledger::Record& cell) {
  constexpr double least_size_change = 0.001;
  if (!cell.baseline || !cell.exported()) return false;
  const auto old_bytes = static_cast<double>(cell.baseline->bytes);
  const bool is_resized =
      std::abs(static_cast<double>(cell.bytes) - old_bytes) > least_size_change * old_bytes;
  return is_resized || cell.metrics != cell.baseline->metrics || !cell.change.empty() ||
         cell.status == ledger::Status::over_budget || is_warned(cell);
}

bool is_warned(const ledger::Record& cell) {
  return cell.exported() && cell.status != ledger::Status::over_budget &&
         std::ranges::count(cell.findings, ledger::Level::warn, &ledger::Finding::level) > 0;
}

std::string describe_metrics(const ledger::Figures& figures) {
  std::vector<std::string> texts;
  texts.reserve(figures.metrics.size());
  for (const auto& [name, value] : figures.metrics) texts.push_back(name + " " + format_figure(name, value));
  return join_some(texts, max_listed_metrics);
}

// JSON's strings are YAML's too.
std::string accepting_override(const ledger::Record& cell, bool for_its_runner_only) {
  std::map<std::string, std::string> figures;
  for (const ledger::Finding& finding : cell.findings) {
    if (finding.level != ledger::Level::fail) continue;
    // The cell would still fail a limit that states a figure.
    if (!finding.against_main) return "";
    if (finding.actual)
      figures[finding.measure] = fmt::format(
          "{}: {}", matrix::is_metric(finding.measure) ? escape_json(finding.measure) : finding.measure,
          figure_to_accept(finding));
  }
  if (figures.empty() || cell.model.empty()) return "";
  std::vector<std::string> pairs;
  pairs.reserve(figures.size());
  for (auto& [measure, pair] : figures) pairs.push_back(std::move(pair));
  // The next run may land on another CPU of the same family.
  const std::string runners = cell.runner_family + (cell.runner_family == cell.runner ? "" : "*");
  return fmt::format(
      "  - {{model: {}, config: {}, {}accept: {{{}}}}}", escape_json(cell.model), escape_json(cell.config),
      for_its_runner_only ? fmt::format("runner_class: {}, ", escape_json(runners)) : "", join(pairs, ", "));
}

}  // namespace tonnage::report
