#include <cmath>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "gate/gate.hpp"
#include "ledger/lookup.hpp"
#include "report/escaping.hpp"
#include "runner/judge.hpp"

namespace tonnage::cli {
namespace {

// What `auto` would enforce, rounded up to what people would type.
struct Suggestion {
  Seconds time;
  std::uint64_t memory_mib;
  std::uint64_t size_kb;
  std::map<std::string, double> metrics;
};

Suggestion suggest_budget(const std::vector<ledger::Sample>& baseline, std::uint64_t bytes,
                          const matrix::Buffer& buffer) {
  const auto limit_of = [&](std::string_view measure) {
    const bool is_size = measure == matrix::size_measure;
    return runner::automatic_limit(
        is_size ? std::vector{static_cast<double>(bytes)} : runner::history_of(baseline, measure), measure,
        buffer);
  };
  const auto in_units_of = [&](std::string_view measure, double unit) {
    return static_cast<std::uint64_t>(std::ceil(limit_of(measure) / unit));
  };
  Suggestion budget{Seconds(in_units_of(matrix::time_measure, 1)), in_units_of(matrix::memory_measure, mib),
                    in_units_of(matrix::size_measure, 1000)};
  for (const auto& [name, value] : baseline.back().metrics) budget.metrics[name] = limit_of(name);
  return budget;
}

// The size of the baseline that the next export on each series' runner class would have.
std::vector<std::uint64_t> read_baseline_sizes(const store::Store& store,
                                               const std::vector<ledger::Series>& all) {
  std::vector<std::uint64_t> sizes(all.size());
  store.in_parallel(all.size(), [&](std::size_t i) {
    ledger::MainExports exports = ledger::read_main_exports(store, all[i].name);
    exports.extend_with(all[i]);
    const auto own = std::ranges::find(exports.exports.rbegin(), exports.exports.rend(), all[i].runner,
                                       &ledger::MainExport::runner);
    const ledger::MainExport* baseline =
        exports
            .choose_baseline({all[i].runner,
                              own != exports.exports.rend() ? own->runner_family : "",
                              {},
                              {},
                              all[i].model.empty()})
            .baseline;
    sizes[i] = baseline != nullptr ? baseline->bytes : all[i].samples.back().bytes;
  });
  return sizes;
}

// JSON's strings are YAML's too.
std::string override_line(const ledger::Series& series, const Suggestion& budget) {
  const auto text = [](const std::string& value) { return report::escape_json(value); };
  std::vector<std::string> metrics;
  metrics.reserve(budget.metrics.size());
  for (const auto& [name, limit] : budget.metrics)
    metrics.push_back(fmt::format("{}: {:.10g}", text(name), limit));
  return fmt::format(
      "  - {{model: {}, config: {}, runner_class: {}, budget: {{time: {}, memory: {}MiB, size: {}kB{}}}}}",
      text(series.model), text(series.config), text(series.runner), format_duration(budget.time),
      budget.memory_mib, budget.size_kb, metrics.empty() ? "" : ", metrics: {" + join(metrics, ", ") + "}");
}

std::string time_command_line(const ledger::Series& series, const Suggestion& budget) {
  std::string line = fmt::format("# on {}: tonnage time {} --budget {} --memory {}MiB", series.runner,
                                 shell_word(series.name), format_duration(budget.time), budget.memory_mib);
  for (const auto& [name, limit] : budget.metrics)
    line += " --metric " + shell_word(fmt::format("{}={:.10g}", name, limit));
  return printable(line);
}

// More of a metric may be better, so a cell's is suggested only if the config already limits it from above.
bool has_ceiling(const ledger::Series& series, const matrix::Settings& settings, const std::string& metric) {
  if (series.model.empty()) return true;
  const auto limits = settings.budget.find(metric);
  return limits != settings.budget.end() &&
         limits->second.has_any(
             [](matrix::Bound bound, const matrix::Limit& /*limit*/) { return bound == matrix::Bound::max; });
}

class Budgets final : public Command {
public:
  explicit Budgets(CLI::App& app)
      : Command(app, "budgets", "Print what `auto` budgets enforce, as config to paste",
                "tonnage budgets --buffer 25 --floor 30s") {
    option("--buffer", percent_, "PERCENT",
           "Added to the largest recent figure; by default the cell's, or 20")
        .check(CLI::Range(0.0, 1000.0));
    option("--floor", floor_, "D", "The least time to add; by default the cell's, or 10s");
    option("--runner", runner_, "CLASS", "Only this runner class");
  }

  Reply run(Session& session) override {
    const Seconds floor = floor_.empty() ? Seconds(0) : parse_duration(floor_);
    Json budgets = Json::array();
    std::string overrides;
    std::string comments;
    const std::vector<ledger::Series> all = ledger::require_series(session.store(), std::nullopt, runner_);
    const std::vector<std::uint64_t> sizes = read_baseline_sizes(session.store(), all);
    for (const ledger::Series& series : all) {
      const std::vector<ledger::Sample> baseline = series.baseline();
      if (baseline.empty()) {
        comments += printable(fmt::format(
                        "# on {}: every export of {} was over budget; `tonnage accept` starts its baseline",
                        series.runner, series.name)) +
                    "\n";
        continue;
      }
      const matrix::Settings own = settings_of(session, series);
      Suggestion budget = suggest_budget(
          baseline, sizes[&series - all.data()],
          {percent_.value_or(own.buffer.percent), floor_.empty() ? own.buffer.at_least : floor});
      std::erase_if(budget.metrics,
                    [&](const auto& metric) { return !has_ceiling(series, own, metric.first); });
      const std::string end = baseline.size() >= gate::min_samples || series.accepted != Timestamp()
                                  ? "\n"
                                  : fmt::format("  # from {}; `auto` waits for {}\n",
                                                count_of(baseline.size(), "sample"), gate::min_samples);
      if (series.model.empty()) {
        comments += time_command_line(series, budget) + end;
      } else {
        overrides += override_line(series, budget) + end;
      }
      budgets.push_back({{"name", series.name},
                         {"runner", series.runner},
                         {"samples", baseline.size()},
                         {"seconds", budget.time},
                         {"peak_rss_bytes", budget.memory_mib * mib},
                         {"bytes", budget.size_kb * 1000},
                         {"metrics", budget.metrics}});
    }
    return {(overrides.empty() ? "" : "overrides:\n" + overrides) + comments, {{"budgets", budgets}}};
  }

private:
  matrix::Settings settings_of(Session& session, const ledger::Series& series) {
    if (series.model.empty() || !session.project() || session.project()->configs.empty()) return {};
    const auto [of_class, is_new] = settings_.try_emplace(series.runner);
    if (is_new) {
      for (const matrix::Cell& cell : matrix::expand(*session.project(), series.runner).cells)
        of_class->second[cell.name] = {.budget = cell.settings.budget, .buffer = cell.settings.buffer};
    }
    return of_class->second[series.name];
  }

  std::optional<double> percent_;
  std::string floor_;
  std::string runner_;
  std::map<std::string, std::map<std::string, matrix::Settings>> settings_;  // by runner class, then by cell
};

}  // namespace

CommandPointer add_budgets(CLI::App& app) {
  return std::make_unique<Budgets>(app);
}

}  // namespace tonnage::cli
