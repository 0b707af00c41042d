#include "matrix/project.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "matrix/setting_keys.hpp"

namespace tonnage::matrix {
namespace {

constexpr std::uint64_t max_file_size = 1 * mib;

// Some characters are forbidden, because filters are split at commas and a cell's name at its last slash.
void check_axis_name(const Yaml& place, std::string_view what, const std::string& name,
                     std::string_view forbidden) {
  place.with_location([&] { check_name(what, name); });
  if (const auto found = find_credential(name)) throw place.error("the {} holds {}", what, *found);
  if (const std::size_t at = name.find_first_of(forbidden); at != std::string::npos) {
    throw place.error("the {} {} cannot hold {}", what, quote(name), quote(name.substr(at, 1)));
  }
  if (trim(name) != name) throw place.error("the {} {} starts or ends with a space", what, quote(name));
}

void read_models(const Yaml& models, Project& project) {
  std::map<std::string, std::string> places;
  for (const Yaml& item : models.is_map() ? models.members() : models.items()) {
    const std::string& model = project.models.emplace_back(models.is_map() ? item.key() : item.text());
    check_axis_name(item, "model name", model, ",");
    if (const auto [first, is_new] = places.emplace(model, item.place()); !is_new) {
      throw item.error("the model {} is repeated; it is also at {}", quote(model), first->second);
    }
    for (const Yaml& value : models.is_map() ? item.members(setting_keys()) : std::vector<Yaml>())
      project.model_edits[model].push_back(read_setting(value));
  }
}

Patterns read_patterns(const Yaml& list) {
  Patterns patterns;
  for (const Yaml& item : list.items()) {
    patterns.push_back({item.text(), item.place()});
    // No model or config has a comma, so the rule would silently apply to none.
    if (list.key() != "runner_class" && contains(item.text(), ',') && !contains(item.text(), '['))
      throw item.error("{} holds a comma, and so matches no name", quote(item.text()))
          .with_hint("write a list as [a, b]");
  }
  // An empty list would be read as "all", which is the opposite of what was written.
  if (patterns.empty() && list.key() != "except") throw list.error("{} is an empty list", quote(list.key()));
  return patterns;
}

// One key of a config's `matrix`, or of an entry of its `exclude`.
struct MatrixAxis {
  std::string name;
  std::vector<std::string> values;

  [[nodiscard]] std::string variable() const { return replace_each(absl::AsciiStrToUpper(name), "-", "_"); }
};

std::vector<MatrixAxis> read_axes(const Yaml& map) {
  std::vector<MatrixAxis> axes;
  std::vector<std::string> taken = split_list("MODEL,CONFIG,OUT,IN,METRICS,TMPDIR,PATH,HOME");
  for (const Yaml& list : map.members()) {
    const MatrixAxis& axis = axes.emplace_back(MatrixAxis{list.key(), list.texts()});
    check_variable_name(list, axis.variable());
    if (contains(taken, axis.variable()))
      throw list.error("{} would set ${}, which has another use", quote(axis.name), axis.variable());
    taken.push_back(axis.variable());
    if (axis.values.empty()) throw list.error("{} is an empty list", quote(axis.name));
    for (const Yaml& item : list.items()) check_axis_name(item, "matrix value", item.text(), ",/");
  }
  return axes;
}

struct Exclusion {
  Patterns models;
  std::map<std::size_t, std::set<std::string>> values;  // by the index of their axis
};

Exclusion read_exclusion(const Yaml& map, const std::vector<MatrixAxis>& axes) {
  std::string keys = "model";
  for (const MatrixAxis& axis : axes) keys += "," + axis.name;
  Exclusion exclusion;
  for (const Yaml& list : map.members(keys)) {
    if (list.key() == "model") {
      exclusion.models = read_patterns(list);
      continue;
    }
    const auto axis = std::ranges::find(axes, list.key(), &MatrixAxis::name);
    if (list.items().empty()) throw list.error("{} is an empty list", quote(list.key()));
    for (const std::string& value : list.texts()) {
      if (!contains(axis->values, value))
        throw list.error("the matrix has no {} {}", axis->name, quote(value))
            .with_hint("{}", suggest(value, axis->values));
      exclusion.values[axis - axes.begin()].insert(value);
    }
  }
  if (map.members().empty()) throw map.error("an empty entry of `exclude` would exclude everything");
  return exclusion;
}

// Returns the config for one value of each axis, unless that is excluded for every model.
std::optional<Config> make_variant(Config config, const std::vector<MatrixAxis>& axes,
                                   const std::vector<std::string>& values,
                                   const std::vector<Exclusion>& exclusions) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    config.name += "_" + values[i];
    config.edits.emplace_back(
        [name = axes[i].variable(), value = values[i]](Settings& settings) { settings.env[name] = value; });
  }
  const auto is_picked = [&](const auto& axis) { return axis.second.contains(values[axis.first]); };
  for (const Exclusion& exclusion : exclusions) {
    if (!std::ranges::all_of(exclusion.values, is_picked)) continue;
    if (exclusion.models.empty()) return std::nullopt;
    config.except.insert(config.except.end(), exclusion.models.begin(), exclusion.models.end());
  }
  return config;
}

// Adds a config for each combination of the axes' values. The last axis changes fastest.
void add_variants(const Yaml& map, const Config& config, const std::vector<MatrixAxis>& axes,
                  const std::vector<Exclusion>& exclusions, Project& project) {
  constexpr std::size_t max_configs = 10'000;
  constexpr std::size_t max_rules = 100;
  std::size_t count = 1;
  for (const MatrixAxis& axis : axes) count = std::min(count * axis.values.size(), max_configs + 1);
  std::size_t rules = axes.size() + config.models.size() + config.except.size();
  for (const Exclusion& exclusion : exclusions) rules += 1 + exclusion.models.size();
  if (count > 1 && project.configs.size() + count > max_configs)
    throw map.error("the matrix of {} passes the limit of {} configs", quote(config.name), max_configs);
  if (count > 1 && rules > max_rules)
    throw map.error("the matrix of {} passes the limit of {} axes, globs and exclusions", quote(config.name),
                    max_rules);
  for (std::size_t number = 0; number < count; ++number) {
    std::vector<std::string> values(axes.size());
    for (std::size_t i = axes.size(), rest = number; i-- > 0; rest /= axes[i].values.size())
      values[i] = axes[i].values[rest % axes[i].values.size()];
    if (auto variant = make_variant(config, axes, values, exclusions)) {
      check_axis_name(map, "config name", variant->name, ",/");
      project.configs.push_back(*std::move(variant));
    }
  }
}

void read_config(const Yaml& map, Project& project) {
  Config config{.name = map.key(), .place = map.place()};
  check_axis_name(map, "config name", config.name, ",/");
  const auto shared_edits = std::make_shared<Edits>();
  std::vector<MatrixAxis> axes;
  std::vector<Yaml> excluded;
  for (const Yaml& value : map.members("models,except,matrix,exclude," + setting_keys())) {
    if (value.key() == "models") {
      config.models = read_patterns(value);
    } else if (value.key() == "except") {
      config.except = read_patterns(value);
    } else if (value.key() == "matrix") {
      axes = read_axes(value);
    } else if (value.key() == "exclude") {
      excluded = value.items();
    } else {
      shared_edits->push_back(read_setting(value));
    }
  }
  config.edits.emplace_back([shared_edits](Settings& settings) { apply_edits(*shared_edits, settings); });
  std::vector<Exclusion> exclusions;
  exclusions.reserve(excluded.size());
  for (const Yaml& entry : excluded) exclusions.push_back(read_exclusion(entry, axes));
  add_variants(map, config, axes, exclusions, project);
}

void read_configs(const Yaml& map, Project& project) {
  std::map<std::string, std::string> places;
  for (const Yaml& value : map.members()) {
    const std::size_t first = project.configs.size();
    read_config(value, project);
    for (const Config& config : std::span(project.configs).subspan(first)) {
      if (const auto [other, is_new] = places.emplace(config.name, config.place); !is_new)
        throw value.error("the config {} is repeated; it is also at {}", quote(config.name), other->second);
    }
  }
}

Override read_override(const Yaml& map) {
  Override rule{.place = map.place()};
  for (const Yaml& value : map.members("model,config,runner_class," + setting_keys())) {
    if (value.key() == "model") {
      rule.models = read_patterns(value);
    } else if (value.key() == "config") {
      rule.configs = read_patterns(value);
    } else if (value.key() == "runner_class") {
      rule.runner_classes = read_patterns(value);
    } else {
      rule.edits.push_back(read_setting(value));
    }
  }
  for (const Yaml& value : rule.runner_classes.empty() ? std::vector<Yaml>() : map.members()) {
    // The planner and every shard must see the same cells, on whatever machine they run.
    if (value.key() == "skip" || value.key() == "runner" || value.key() == "needs") {
      throw value.error("`{}` cannot depend on `runner_class`", value.key());
    }
  }
  return rule;
}

FailurePattern read_failure_pattern(const Yaml& map) {
  FailurePattern pattern;
  for (const Yaml& value : map.members("cause,match,transient")) {
    if (value.key() == "cause") pattern.cause = value.text();
    if (value.key() == "match") pattern.regex = value.free_text();
    if (value.key() == "transient") pattern.transient = value.boolean();
  }
  if (pattern.cause.empty() || pattern.regex.empty())
    throw map.error("a pattern needs a `cause` and a `match`");
  if (const RE2 regex(pattern.regex, RE2::Quiet); !regex.ok()) {
    throw map.error("`match` is not a regular expression: {}", printable(regex.error()));
  }
  return pattern;
}

FailureRules read_failure_rules(const Yaml& map) {
  FailureRules rules;
  for (const Yaml& value : map.members("prefix,patterns")) {
    if (value.key() == "prefix") {
      rules.prefix = value.free_text();
    } else {
      for (const Yaml& item : value.items()) rules.patterns.push_back(read_failure_pattern(item));
    }
  }
  return rules;
}

void read_top_level(const Yaml& value, Project& project) {
  const std::string& key = value.key();
  if (key == "store") {
    project.store = value.text();
    if (trim(*project.store).empty()) throw value.error("`store` is empty");
  } else if (key == "models") {
    read_models(value, project);
  } else if (key == "configs") {
    read_configs(value, project);
  } else if (key == "overrides") {
    for (const Yaml& rule : value.items()) project.overrides.push_back(read_override(rule));
  } else if (key == "secrets") {
    for (const Yaml& name : value.items()) project.secrets.push_back(read_variable_name(name));
  } else if (key == "failures") {
    project.failures = read_failure_rules(value);
  } else {
    project.defaults.push_back(read_setting(value));
  }
}

}  // namespace

Project parse_project(const std::string& text, const os::Path& file) {
  Project project{.file = file,
                  .directory = std::filesystem::absolute(file).lexically_normal().parent_path()};
  const Yaml document = Yaml::parse(text, file);
  for (const Yaml& value :
       document.members("store,models,configs,overrides,secrets,failures," + setting_keys())) {
    read_top_level(value, project);
  }
  return project;
}

std::optional<Project> load_project(const os::Path& file) {
  std::optional<std::string> text;
  try {
    text = os::read_file(file, max_file_size);
  } catch (const Error& error) {
    throw Error(ErrorKind::usage, "{}", error.what());
  }
  return text ? std::optional(parse_project(*text, file)) : std::nullopt;
}

}  // namespace tonnage::matrix
