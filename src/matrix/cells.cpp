#include "matrix/cells.hpp"

#include <algorithm>
#include <queue>
#include <set>

#include "base/text.hpp"
#include "matrix/needs.hpp"
#include "os/directory.hpp"

namespace tonnage::matrix {
namespace {

bool any_matches(const Patterns& patterns, const std::string& name) {
  return std::ranges::any_of(patterns,
                             [&](const Pattern& pattern) { return os::glob_matches(pattern.glob, name); });
}

bool picks(const Patterns& patterns, const std::string& name) {
  return patterns.empty() || any_matches(patterns, name);
}

// Returns whether every pattern matches a name.
bool warn_of_unmatched(const Patterns& patterns, std::string_view what, const std::vector<std::string>& names,
                       std::vector<std::string>& warnings) {
  const std::size_t before = warnings.size();
  for (const Pattern& pattern : patterns) {
    if (std::ranges::any_of(names, [&](const auto& name) { return os::glob_matches(pattern.glob, name); }))
      continue;
    warnings.push_back(fmt::format("{}: {} matches no {}, and so no cell; {}", pattern.place,
                                   quote(pattern.glob), what, suggest(pattern.glob, names)));
  }
  return warnings.size() == before;
}

std::vector<std::string> find_unused_rules(const Project& project, const std::set<const Override*>& used) {
  std::vector<std::string> warnings;
  std::vector<std::string> config_names;
  for (const Config& config : project.configs) {
    config_names.push_back(config.name);
    warn_of_unmatched(config.models, "model", project.models, warnings);
    warn_of_unmatched(config.except, "model", project.models, warnings);
  }
  for (const Override& rule : project.overrides) {
    const bool known_models = warn_of_unmatched(rule.models, "model", project.models, warnings);
    const bool known_configs = warn_of_unmatched(rule.configs, "config", config_names, warnings);
    if (known_models && known_configs && !used.contains(&rule)) {
      warnings.push_back(rule.place + ": this override matches no cell");
    }
  }
  // The configs of one `matrix` share their globs.
  std::set<std::string> seen;
  std::erase_if(warnings, [&](const std::string& warning) { return !seen.insert(warning).second; });
  return warnings;
}

void check_size(const Project& project) {
  constexpr std::size_t max_matches = 50'000'000;
  const std::size_t pairs = project.models.size() * project.configs.size();
  if (pairs > max_cells) {
    throw Error(ErrorKind::usage, "{} has {} models and {} configs, and the limit is {} pairs",
                project.file.native(), project.models.size(), project.configs.size(), max_cells);
  }
  std::size_t matches = 0;
  for (const Config& config : project.configs)
    matches += project.models.size() * (config.models.size() + config.except.size());
  for (const Override& rule : project.overrides)
    matches +=
        pairs * (rule.models.size() + rule.configs.size() + rule.runner_classes.size() + rule.edits.size());
  if (matches > max_matches) {
    throw Error(ErrorKind::usage,
                "{} has too many rules for its {} cells: they take {} matches, and the limit is {}",
                project.file.native(), pairs, matches, max_matches);
  }
}

// Estimates the memory of one cell's copy of the settings.
std::size_t memory_of(const Settings& settings) {
  constexpr std::size_t overhead = 100;
  const CacheSpec cache = settings.cache.value_or(CacheSpec());
  std::size_t size = settings.setup.size() + settings.run.size() + settings.check.size() +
                     settings.skip.size() + settings.runner.size();
  for (const auto* list : {&settings.outputs, &settings.required_programs, &settings.required_env,
                           &cache.inputs, &cache.fingerprint, &cache.env}) {
    for (const std::string& item : *list) size += overhead + item.size();
  }
  for (const auto& [name, value] : settings.env) size += overhead + name.size() + value.size();
  for (const auto& [measure, limits] : settings.budget) size += overhead + measure.size();
  for (const auto& [measure, figure] : settings.accept) size += overhead + measure.size();
  for (const Need& need : settings.needs) size += overhead + need.text.size();
  return size;
}

// `rules` are those that pick the model. The ones that pick the config too are added to `used`.
Cell make_cell(const std::string& model, const Config& config, const Settings& defaults,
               const std::vector<const Override*>& rules, const std::string& runner_class,
               std::set<const Override*>& used) {
  Cell cell{model + "/" + config.name, model, config.name, defaults};
  check_name("cell name", cell.name);
  apply_edits(config.edits, cell.settings);
  for (const Override* rule : rules) {
    if (!picks(rule->configs, config.name)) continue;
    used.insert(rule);
    if (picks(rule->runner_classes, runner_class)) apply_edits(rule->edits, cell.settings);
  }
  if (trim(cell.settings.run).empty() && !cell.is_skipped()) {
    throw Error(ErrorKind::usage, "{}: the config {} has no `run` command", config.place, quote(config.name));
  }

  return cell;
}

// One of a Filter's three lists, and the member of a cell that it is matched against.
class Axis {
public:
  Axis(std::string_view what, const std::string& list, std::string Cell::*name)
      : what_(what), wanted_(split_list(list)), name_(name) {}

  [[nodiscard]] bool picks(const Cell& cell) const {
    return wanted_.empty() || std::ranges::any_of(wanted_, [&](const auto& glob) {
             return os::glob_matches(glob, cell.*name_);
           });
  }

  void require_known(const std::vector<Cell>& cells) const {
    const auto unknown = first_without_cell(cells, [](const Cell& /*cell*/) { return true; });
    if (!unknown) return;
    std::set<std::string> names;
    for (const Cell& cell : cells) names.insert(cell.*name_);
    throw Error(ErrorKind::usage, "no cell has the {} {}", what_, quote(*unknown))
        .with_hint("{}", suggest(*unknown, {names.begin(), names.end()}));
  }

  void require_selected(const std::vector<Cell>& cells, const CellPredicate& is_selected) const {
    if (const auto unused = first_without_cell(cells, is_selected)) {
      throw Error(ErrorKind::usage, "the {} {} has no cell that the other filters allow", what_,
                  quote(*unused))
          .with_hint("`tonnage plan` lists the cells");
    }
  }

private:
  [[nodiscard]] std::optional<std::string> first_without_cell(const std::vector<Cell>& cells,
                                                              const CellPredicate& counts) const {
    for (const std::string& glob : wanted_) {
      if (std::ranges::none_of(
              cells, [&](const Cell& cell) { return os::glob_matches(glob, cell.*name_) && counts(cell); }))
        return glob;
    }
    return std::nullopt;
  }

  std::string_view what_;
  std::vector<std::string> wanted_;
  std::string Cell::*name_;
};

struct LabelGroup {
  std::vector<std::pair<Seconds, const Job*>> jobs;
  std::size_t shard_count = 1;

  [[nodiscard]] double jobs_per_shard() const {
    return static_cast<double>(jobs.size()) / static_cast<double>(shard_count);
  }
};

Seconds average_of(const std::map<std::string, Seconds>& durations) {
  Seconds total{};
  for (const auto& [name, duration] : durations) total += duration;
  return durations.empty() ? Seconds(1) : total / durations.size();
}

}  // namespace

std::vector<std::string> names_of(const std::vector<Cell>& cells) {
  std::vector<std::string> names;
  names.reserve(cells.size());
  for (const Cell& cell : cells) names.push_back(cell.name);
  return names;
}

Matrix expand(const Project& project, const std::string& runner_class) {
  const std::string file = project.file;
  if (project.models.empty()) throw Error(ErrorKind::usage, "{} lists no `models`", file);
  if (project.configs.empty()) throw Error(ErrorKind::usage, "{} has no `configs`", file);
  check_size(project);
  constexpr std::uint64_t max_memory = 256 * mib;
  std::uint64_t memory = 0;
  Settings defaults;
  apply_edits(project.defaults, defaults);

  Matrix matrix;
  std::set<const Override*> used;
  for (const std::string& model : project.models) {
    Settings of_model = defaults;
    if (const auto edits = project.model_edits.find(model); edits != project.model_edits.end())
      apply_edits(edits->second, of_model);
    std::vector<const Override*> rules;
    for (const Override& rule : project.overrides) {
      if (picks(rule.models, model)) rules.push_back(&rule);
    }
    for (const Config& config : project.configs) {
      if (!picks(config.models, model) || any_matches(config.except, model)) continue;
      const Cell& cell =
          matrix.cells.emplace_back(make_cell(model, config, of_model, rules, runner_class, used));
      memory += memory_of(cell.settings);
      if (memory > max_memory)
        throw Error(ErrorKind::usage, "{}: the cells' commands and variables pass the limit of {} MiB", file,
                    max_memory / mib);
    }
  }
  resolve_needs(matrix.cells);
  matrix.warnings = find_unused_rules(project, used);
  return matrix;
}

std::vector<std::string> find_unknown_runner_classes(const Project& project,
                                                     const std::vector<std::string>& known) {
  std::vector<std::string> warnings;
  for (const Override& rule : project.overrides)
    warn_of_unmatched(rule.runner_classes, "runner class seen so far", known, warnings);
  return warnings;
}

std::vector<Cell> select(std::vector<Cell> cells, const Filter& filter) {
  const std::vector<Axis> axes = {{"model", filter.models, &Cell::model},
                                  {"config", filter.configs, &Cell::config},
                                  {"name", filter.cells, &Cell::name}};
  const auto is_picked = [&](const Cell& cell) {
    return std::ranges::all_of(axes, [&](const Axis& axis) { return axis.picks(cell); });
  };
  for (const Axis& axis : axes) axis.require_known(cells);
  for (const Axis& axis : axes) axis.require_selected(cells, is_picked);
  keep_with_needs(cells, is_picked);
  return cells;
}

Shard parse_shard(const std::string& text) {
  const auto parts = split(text, '/');
  const Shard shard{parse_unsigned(parts.front()).value_or(0), parse_unsigned(parts.back()).value_or(0)};
  if (parts.size() == 2 && shard.number >= 1 && shard.number <= shard.count && shard.count <= max_shards)
    return shard;
  throw Error(ErrorKind::usage, "{} is not a shard", quote(text))
      .with_hint("write I/N, where I runs from 1 to N, and N is at most {}", max_shards);
}

std::vector<std::vector<std::string>> split_into_shards(const std::vector<Cell>& cells,
                                                        std::size_t shard_count,
                                                        const std::map<std::string, Seconds>& durations) {
  const Seconds average = average_of(durations);
  std::map<std::string, LabelGroup> groups;
  const std::vector<Job> jobs = group_into_jobs(cells);
  for (const Job& job : jobs) {
    Seconds total{};
    for (const Cell* cell : job.cells) {
      const auto known = durations.find(cell->name);
      total += known != durations.end() ? known->second : average;
    }
    groups[job.runner].jobs.emplace_back(total, &job);
  }
  if (groups.size() > shard_count) {
    throw Error(ErrorKind::usage, "the cells need {} kinds of runner, so {} shards are too few",
                groups.size(), shard_count);
  }
  for (std::size_t given = groups.size(); given < shard_count && !groups.empty(); ++given) {
    ++std::ranges::max_element(groups, {}, [](const auto& group) {
        return group.second.jobs_per_shard();
      })->second.shard_count;
  }

  std::vector<std::vector<std::string>> shards(shard_count);
  std::size_t next_shard = 0;
  for (auto& [label, group] : groups) {
    // Place the longest jobs first, each in the shard that has least to do.
    std::ranges::sort(group.jobs, {}, [](const auto& job) {
      return std::pair(-job.first, std::string_view(job.second->cells.front()->name));
    });
    using Load = std::pair<Seconds, std::size_t>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
    for (std::size_t i = 0; i < group.shard_count; ++i) loads.emplace(Seconds(0), next_shard++);
    for (const auto& [duration, job] : group.jobs) {
      const auto [load, shard] = loads.top();
      loads.pop();
      for (const Cell* cell : job->cells) shards[shard].push_back(cell->name);
      loads.emplace(load + duration, shard);
    }
  }
  return shards;
}

}  // namespace tonnage::matrix
