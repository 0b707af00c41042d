#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "ledger/lookup.hpp"
#include "matrix/cells.hpp"
#include "matrix/needs.hpp"
#include "report/escaping.hpp"
#include "report/table.hpp"
#include "runner/context.hpp"
#include "runner/planning.hpp"
#include "store/format/document.hpp"

namespace tonnage::cli {
namespace {

// By cell name, counted from 1.
using ShardNumbers = std::map<std::string, std::size_t>;

ShardNumbers number_shards(const ledger::Split& split) {
  ShardNumbers shard_of;
  for (std::size_t shard = 0; shard < split.size(); ++shard) {
    for (const std::string& name : split[shard]) shard_of[name] = shard + 1;
  }
  return shard_of;
}

// The planner seldom runs on the machine that a rule means, so only history can reveal a misspelt runner
// class.
void warn_of_unknown_runner_classes(Session& session, const std::string& own_class) {
  const matrix::Project& project = session.require_project();
  if (matrix::find_unknown_runner_classes(project, {own_class}).empty()) return;
  const auto history = store::if_readable([&] { return ledger::list_series(session.store(), std::nullopt); });
  if (history.empty()) return;
  std::set<std::string> known = {own_class};
  for (const ledger::Series& series : history) known.insert(series.runner);
  for (const std::string& warning :
       matrix::find_unknown_runner_classes(project, {known.begin(), known.end()}))
    ci::console().warn(warning);
}

// A planner often has no credentials, and its plan is still good without the store.
void consult_store(Session& session, const std::string& runner_class, const std::vector<matrix::Cell>& cells,
                   ledger::Split& split) {
  try {
    if (session.known_run()) {
      store::Provenance provenance = session.provenance();
      runner::open_run(session.store(), provenance, session.identity().author);
      runner::declare_cells(session.store(), provenance, cells);
      warn_of_unknown_runner_classes(session, runner_class);
    }
    if (!split.empty())
      split = runner::split_cells(session.store(), session.known_run(), cells, split.size());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::usage) throw;
    ci::console().warn(fmt::format(
        "this plan is made without the store, so `summary` will not know of it: {}", error.what()));
  }
}

void keep_only_stored(Session& session, std::vector<matrix::Cell>& cells) {
  const ledger::RunReport found =
      ledger::require_run({&session.store()}, session.known_run(), session.identity().author);
  if (!found.damage.empty())
    throw Error(ErrorKind::damaged, "cannot tell which cells are stored: {}", found.damage.front());
  std::set<std::string> stored;
  for (const ledger::Record& record : found.cells) {
    if (record.exported() && record.stored) stored.insert(record.name);
  }
  std::erase_if(cells,
                [&](const matrix::Cell& cell) { return cell.is_only_needed || !stored.contains(cell.name); });
  // A consumer pulls its own cell, whatever that was made from.
  for (matrix::Cell& cell : cells) cell.settings.needs.clear();
}

std::optional<matrix::Limit> time_limit_of(const matrix::Cell& cell, matrix::Bound bound) {
  const auto limits = cell.settings.budget.find(matrix::time_measure);
  if (limits == cell.settings.budget.end() || !limits->second.fail.contains(bound)) return std::nullopt;
  return limits->second.fail.at(bound);
}

std::string time_budget_of(const matrix::Cell& cell) {
  std::vector<std::string> limits;
  for (const matrix::Bound bound : {matrix::Bound::max, matrix::Bound::max_rise}) {
    if (const auto limit = time_limit_of(cell, bound))
      limits.push_back((is_relative(bound) ? "+" : "") + format_limit(matrix::time_measure, *limit));
  }
  return join(limits, ", ");
}

std::vector<std::string> needs_of(const matrix::Cell& cell) {
  std::vector<std::string> names;
  names.reserve(cell.settings.needs.size());
  for (const matrix::Need& need : cell.settings.needs) names.push_back(need.cell);
  return names;
}

Json identify(const matrix::Cell& cell) {
  Json entry = {{"name", cell.name}, {"model", cell.model}, {"config", cell.config}};
  if (!cell.settings.runner.empty()) entry["runner"] = cell.settings.runner;
  return entry;
}

// Lists each value once, as the filters of `run` take them.
std::string list_of(const std::vector<const matrix::Cell*>& cells, std::string matrix::Cell::*member) {
  std::set<std::string_view> seen;
  std::vector<std::string> values;
  for (const matrix::Cell* cell : cells) {
    if (seen.insert(cell->*member).second) values.push_back(cell->*member);
  }
  return join(values, ",");
}

// GitHub names a job after its entry, so this holds nothing that changes from run to run, such as a budget.
Json github_matrix(const std::vector<matrix::Cell>& cells, const ShardNumbers& shard_of,
                   std::size_t shard_count) {
  std::map<std::size_t, Json> entries;
  for (const matrix::Job& job : matrix::group_into_jobs(cells)) {
    const std::string names = list_of(job.cells, &matrix::Cell::name);
    const std::size_t position = shard_count > 0 ? shard_of.at(job.cells.front()->name) : entries.size();
    Json& entry = entries[position];
    if (shard_count > 0) {
      entry["shard"] = fmt::format("{}/{}", position, shard_count);
    } else {
      entry = {{"name", names},
               {"model", list_of(job.cells, &matrix::Cell::model)},
               {"config", list_of(job.cells, &matrix::Cell::config)}};
    }
    if (shard_count > 0 || job.cells.size() > 1)
      entry["cells"] = entry.contains("cells") ? entry["cells"].get<std::string>() + "," + names : names;
    if (!job.runner.empty()) entry["runner"] = job.runner;
  }
  Json include = Json::array();
  for (auto& [position, entry] : entries) include.push_back(std::move(entry));
  return {{"include", std::move(include)}};
}

std::string plan_table(const std::vector<matrix::Cell>& cells, const ShardNumbers& shard_of) {
  report::Table table({{"cell"},
                       {"shard"},
                       {"runner"},
                       {"budget", report::Align::right},
                       {"timeout", report::Align::right},
                       {"needs"}});
  for (const matrix::Cell& cell : cells) {
    table.add_row({cell.name, shard_of.empty() ? "" : std::to_string(shard_of.at(cell.name)),
                   cell.settings.runner, time_budget_of(cell),
                   cell.settings.timeout ? format_duration(*cell.settings.timeout) : "",
                   join(needs_of(cell), ", ")});
  }
  return table.text();
}

std::string skipped_table(const std::vector<matrix::Cell>& skipped) {
  report::Table table({{"skipped"}, {"reason"}});
  for (const matrix::Cell& cell : skipped) table.add_row({cell.name, cell.settings.skip});
  return table.text();
}

Json plan_json(const std::vector<matrix::Cell>& cells, const std::vector<matrix::Cell>& skipped,
               const ShardNumbers& shard_of) {
  Json json = {{"cells", Json::array()}, {"skipped", Json::array()}};
  for (const matrix::Cell& cell : cells) {
    Json& entry = json["cells"].emplace_back(identify(cell));
    if (!shard_of.empty()) entry["shard"] = shard_of.at(cell.name);
    if (!cell.settings.needs.empty()) entry["needs"] = needs_of(cell);
    if (const auto limit = time_limit_of(cell, matrix::Bound::max)) entry["budget_seconds"] = limit->value;
    if (cell.settings.timeout) entry["timeout_seconds"] = *cell.settings.timeout;
  }
  for (const matrix::Cell& cell : skipped)
    json["skipped"].emplace_back(identify(cell))["reason"] = cell.settings.skip;
  return json;
}

class Plan final : public Command {
public:
  explicit Plan(CLI::App& app)
      : Command(app, "plan", "List the cells, or print them as a GitHub matrix",
                "tonnage plan --models mv2,mv3 --format github") {
    filter_options(filter_);
    option("--shards", shard_count_, "N", "Divide them among N machines, by recorded time")
        .check(CLI::Range(std::size_t{1}, matrix::max_shards));
    option("--max-jobs", max_jobs_, "N", "The same, but only if they would take more than N jobs")
        .check(CLI::Range(std::size_t{1}, matrix::max_shards))
        ->excludes("--shards");
    flag("--stored", only_stored_, "Only those whose outputs the run has stored, for the jobs that use them");
    choice("--format", format_, {"table", "github", "names"}, "How to print them");
    runner_option();
  }

  Reply run(Session& session) override {
    const std::string runner_class = session.runner().name;
    std::vector<matrix::Cell> cells = session.cells(filter_, runner_class);
    if (only_stored_) keep_only_stored(session, cells);
    const bool has_too_many_jobs = max_jobs_ > 0 && matrix::group_into_jobs(cells).size() > max_jobs_;
    const std::size_t shard_count = has_too_many_jobs ? max_jobs_ : shard_count_;
    ledger::Split split =
        shard_count > 0 ? matrix::split_into_shards(cells, shard_count, {}) : ledger::Split();
    if (!only_stored_) consult_store(session, runner_class, cells, split);
    const ShardNumbers shard_of = number_shards(split);

    std::vector<matrix::Cell> skipped;
    std::ranges::copy_if(cells, std::back_inserter(skipped), &matrix::Cell::is_skipped);
    std::erase_if(cells, std::mem_fn(&matrix::Cell::is_skipped));
    if (session.options().json) return {.json = plan_json(cells, skipped, shard_of)};
    if (format_ == "table") {
      return {.text = fmt::format("{}{}{}\n{}, {} skipped\n", plan_table(cells, shard_of),
                                  skipped.empty() ? "" : "\n", skipped_table(skipped),
                                  count_of(cells.size(), "cell"), skipped.size())};
    }
    for (const matrix::Cell& cell : skipped)
      ci::console().say(fmt::format("{}: skipped: {}", cell.name, printable(cell.settings.skip)));
    if (format_ == "names")
      return {.text =
                  fmt::format("{}{}", fmt::join(matrix::names_of(cells), "\n"), cells.empty() ? "" : "\n")};
    const Json github = github_matrix(cells, shard_of, shard_count);
    if (constexpr std::size_t max_jobs = 256; github["include"].size() > max_jobs) {
      ci::console().warn(fmt::format(
          "GitHub runs at most {0} jobs in a matrix; group the cells with --max-jobs {0}", max_jobs));
    }
    return {.text = report::escape_json(github) + "\n"};
  }

private:
  matrix::Filter filter_;
  std::size_t shard_count_ = 0;
  std::size_t max_jobs_ = 0;
  bool only_stored_ = false;
  std::string format_;
};

}  // namespace

CommandPointer add_plan(CLI::App& app) {
  return std::make_unique<Plan>(app);
}

}  // namespace tonnage::cli
