#include "report/page.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/bytes.hpp"
#include "gate/gate.hpp"
#include "report/escaping.hpp"

namespace tonnage::report {
namespace {

// This policy makes the browser refuse to fetch anything, or to parse any string as markup.
constexpr std::string_view page_policy =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; require-trusted-types-for 'script'";

constexpr std::string_view page_style =
#include <assets/basics.css.inc>
#include <assets/sections.css.inc>
    ;

// The scripts form one module, in which each file may use those before it.
constexpr std::string_view page_script =
#include <assets/basics.js.inc>
// These draw the parts of the page.
#include <assets/changes.js.inc>
#include <assets/charts.js.inc>
#include <assets/costs.js.inc>
#include <assets/detail.js.inc>
#include <assets/grid.js.inc>
#include <assets/list.js.inc>
#include <assets/overview.js.inc>
#include <assets/problems.js.inc>
// This puts the parts together.
#include <assets/main.js.inc>

#include "matrix/budget.hpp"
#include "report/changes.hpp"
    ;

// More digits would only make the page larger.
double to_the_millisecond(Seconds seconds) {
  return std::round(seconds.count() * 1000) / 1000;
}

std::int64_t epoch_seconds(Timestamp time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

// The runs that samples came from. Cells share them, so each is written once.
class EarlierRuns {
public:
  std::size_t index_of(const ledger::Sample& sample) {
    const auto [position, is_new] = positions_.try_emplace(sample.run, runs_.size());
    if (is_new)
      runs_.push_back({{"run", sample.run}, {"commit", sample.commit}, {"time", epoch_seconds(sample.time)}});
    return position->second;
  }

  [[nodiscard]] const Json& json() const { return runs_; }

private:
  std::map<std::string, std::size_t> positions_;
  Json runs_ = Json::array();
};

// Returns one measure over a cell's history and in this run. `read` gives null for figures without it.
template <typename Read>
Json trend_of(const std::string& measure, const ledger::Record& cell, const ledger::Series& history,
              bool is_measured, const Read& read) {
  Json values = Json::array();
  std::vector<double> baseline;
  const std::size_t uncounted = history.baseline_start();
  for (const ledger::Sample& sample : history.samples) {
    const Json& value = values.emplace_back(read(sample));
    if (!value.is_null() && !sample.rejected && values.size() > uncounted) baseline.push_back(value);
  }
  Json trend = {{"measure", measure}, {"now", is_measured ? read(cell) : Json()}};
  trend["past"] = std::move(values);
  if (!baseline.empty()) trend["usual"] = gate::recent_median(baseline);
  if (cell.baseline && measure == matrix::size_measure) trend["usual"] = cell.baseline->bytes;
  if (cell.baseline && cell.baseline->metrics.contains(measure))
    trend["usual"] = cell.baseline->metrics.at(measure);
  for (const ledger::Finding& finding : cell.findings) {
    if (finding.kind == "budget" && finding.measure == measure && finding.level == ledger::Level::fail)
      trend["budget"] = finding.limit;
  }
  return trend;
}

// Returns the trends of time, memory and size, then of any metrics.
Json trends_of(const ledger::Record& cell, const ledger::Series& history) {
  using ledger::Figures;
  const bool ran = cell.seconds > Seconds(0);
  Json trends = Json::array();
  const auto add = [&](const std::string& measure, bool is_measured, const auto& read) {
    trends.push_back(trend_of(measure, cell, history, is_measured, read));
  };
  add("time", ran, [](const Figures& figures) {
    return figures.seconds > Seconds(0) ? Json(to_the_millisecond(figures.seconds)) : Json();
  });
  trends.back()["budget"] = cell.budget_seconds;
  add("memory", ran, [](const Figures& figures) {
    return figures.seconds > Seconds(0) ? Json(figures.peak_rss_bytes) : Json();
  });
  add("size", !cell.digest.empty(),
      [](const Figures& figures) { return figures.bytes > 0 ? Json(figures.bytes) : Json(); });
  for (const auto& metric : cell.metrics) {
    add(metric.first, true, [&](const Figures& figures) {
      const auto found = figures.metrics.find(metric.first);
      return found != figures.metrics.end() ? Json(found->second) : Json();
    });
  }
  return trends;
}

template <typename Span>
Json named_times(const std::vector<Span>& spans) {
  Json pairs = Json::array();
  for (const Span& span : spans) pairs.push_back(Json::array({span.name, to_the_millisecond(span.seconds)}));
  return pairs;
}

Json largest_files(std::vector<ledger::OutputFile> files) {
  constexpr std::size_t most = 8;
  std::ranges::stable_sort(files, std::greater{}, &ledger::OutputFile::bytes);
  Json pairs = Json::array();
  for (std::size_t i = 0; i < std::min(most, files.size()); ++i)
    pairs.push_back(Json::array({files[i].path, files[i].bytes}));
  return pairs;
}

Json cell_data(const ledger::Record& cell, const ledger::Series& history, EarlierRuns& earlier_runs) {
  Json data = {{"name", cell.name},
               {"model", cell.model},
               {"config", cell.config},
               {"runner", cell.runner},
               {"status", cell.status},
               {"reason", cell.reason},
               {"attempt", cell.provenance.attempt},
               {"flaky", cell.flaky},
               {"contended", cell.contended},
               {"cpu", to_the_millisecond(cell.cpu_seconds)},
               {"sent", cell.stored ? Json(cell.sent_bytes) : Json()},
               {"requests", cell.requests},
               {"fileCount", cell.files.size()}};
  data["files"] = largest_files(cell.files);
  data["phases"] = named_times(cell.phases);
  data["sections"] = named_times(cell.sections);
  Json& peaks = data["sectionPeaks"] = Json::array();
  for (const ledger::Section& section : cell.sections) {
    if (section.peak_rss_bytes > 0) peaks.push_back(Json::array({section.name, section.peak_rss_bytes}));
  }
  if (is_warned(cell)) data["isWarned"] = true;
  if (has_changed(cell)) data["changes"] = changes_of(cell);
  data["unarmed"] = cell.unarmed;
  data["findings"] = cell.findings;
  data["failure"] = cell.failure;
  data["trends"] = trends_of(cell, history);
  Json& runs = data["pastRuns"] = Json::array();
  for (const ledger::Sample& sample : history.samples) runs.push_back(earlier_runs.index_of(sample));
  return data;
}

// The logs of thousands of similar failures would swamp the page, so groups take turns until 2 MiB is used.
void add_logs(const Summary& summary, const std::vector<FailureGroup>& groups, Json& cells) {
  std::size_t room = 2 * mib;
  for (std::size_t turn = 0; !groups.empty() && turn < groups.front().cells.size(); ++turn) {
    for (const FailureGroup& group : groups) {
      if (turn >= group.cells.size()) break;
      const ledger::Record& cell = *group.cells[turn];
      if (cell.log_tail.size() > room) return;
      room -= cell.log_tail.size();
      cells[&cell - summary.cells.data()]["log"] = cell.log_tail;
    }
  }
}

Json groups_data(const Summary& summary, const std::vector<FailureGroup>& groups) {
  Json data = Json::array();
  for (const FailureGroup& group : groups) {
    Json members = Json::array();
    for (const ledger::Record* cell : group.cells) members.push_back(cell - summary.cells.data());
    data.push_back({{"baseline", group.baseline()}, {"cells", members}});
  }
  return data;
}

Json run_data(const Summary& summary) {
  Json run = {{"id", summary.run}};
  const auto reported =
      std::ranges::find_if(summary.cells, [](const ledger::Record& cell) { return !cell.runner.empty(); });
  if (reported == summary.cells.end()) return run;
  const store::Provenance& provenance = reported->provenance;
  run.update({{"commit", provenance.commit},
              {"ref", provenance.ref},
              {"began", epoch_seconds(provenance.run_began)}});
  return run;
}

// Returns what the page's scripts read. Only they depend on its shape, so it may change in any release.
Json page_data(const Summary& summary, const StoreContext& context, const Usage& usage,
               const Prices& prices) {
  EarlierRuns earlier_runs;
  Json cells = Json::array();
  for (std::size_t i = 0; i < summary.cells.size(); ++i)
    cells.push_back(cell_data(summary.cells[i], context.histories[i], earlier_runs));
  const std::vector<FailureGroup> groups = summary.failure_groups();
  add_logs(summary, groups, cells);
  Json data = {{"run", run_data(summary)},
               {"usage", usage},
               {"charges", charges_for(usage, prices)},
               {"currency", prices.currency},
               {"problems", context.problems},
               {"scopes", context.scopes},
               {"groups", groups_data(summary, groups)},
               {"earlierRuns", earlier_runs.json()}};
  Json& changed = data["changed"] = Json::array();
  for (const ledger::Record* cell : summary.changed_cells()) changed.push_back(cell - summary.cells.data());
  data["compared"] = std::ranges::count_if(
      summary.cells, [](const ledger::Record& cell) { return cell.baseline && cell.exported(); });
  data["caveats"] = summary.caveats();
  data["accept"] = {{"how", how_to_accept}, {"lines", summary.accepting_overrides()}};
  data["cells"] = std::move(cells);
  return data;
}

}  // namespace

std::string as_page(const Summary& summary, const StoreContext& context, const Usage& usage,
                    const Prices& prices) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="tonnage {version}">
<title>Run {run}: {headline}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript><pre>{text}</pre></noscript>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
)",
                     fmt::arg("policy", page_policy), fmt::arg("version", TONNAGE_VERSION),
                     fmt::arg("run", html_text(escape_line(summary.run))),
                     fmt::arg("headline", summary.headline()), fmt::arg("style", page_style),
                     fmt::arg("text", html_text(as_text(summary))),
                     fmt::arg("data", escape_json(page_data(summary, context, usage, prices))),
                     fmt::arg("script", page_script));
}

}  // namespace tonnage::report
