#include "matrix/project.hpp"

#include <map>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "matrix/settings_reader.hpp"

namespace tonnage::matrix {
namespace {

constexpr std::uint64_t max_file_size = 1 * mib;

// Filters are comma-separated, and a cell's name must tell its model from its config.
void check_axis_name(const Yaml& place, std::string_view what, const std::string& name,
                     std::string_view forbidden) {
  place.in_place([&] { check_name(what, name); });
  if (const auto found = find_credential(name)) throw place.error("the {} holds {}", what, *found);
  if (const std::size_t at = name.find_first_of(forbidden); at != std::string::npos) {
    throw place.error("the {} {} cannot hold {}", what, quote(name), quote(name.substr(at, 1)));
  }
  if (trim(name) != name) throw place.error("the {} {} starts or ends with a space", what, quote(name));
}

std::vector<std::string> read_models(const Yaml& list) {
  std::vector<std::string> models;
  std::map<std::string, std::string> places;
  for (const Yaml& item : list.items()) {
    const std::string& model = models.emplace_back(item.text());
    check_axis_name(item, "model name", model, ",");
    if (const auto [first, is_new] = places.emplace(model, item.place()); !is_new) {
      throw item.error("the model {} is repeated; it is also at {}", quote(model), first->second);
    }
  }
  return models;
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
  // Empty means "all" once it is read, which is the opposite of what was written.
  if (patterns.empty() && list.key() != "except") throw list.error("{} is an empty list", quote(list.key()));
  return patterns;
}

Config read_config(const Yaml& map) {
  check_axis_name(map, "config name", map.key(), ",/");
  Config config{.name = map.key(), .place = map.place()};
  for (const Yaml& value : map.members("models,except," + setting_keys())) {
    if (value.key() == "models") {
      config.models = read_patterns(value);
    } else if (value.key() == "except") {
      config.except = read_patterns(value);
    } else {
      config.edits.push_back(read_setting(value));
    }
  }
  return config;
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
    if (value.key() == "skip" || value.key() == "runner") {
      throw value.error("`{}` cannot depend on `runner_class`", value.key());
    }
  }
  return rule;
}

FailurePattern read_failure_pattern(const Yaml& map) {
  FailurePattern pattern;
  for (const Yaml& value : map.members("cause,match,transient")) {
    if (value.key() == "cause") pattern.cause = value.text();
    if (value.key() == "match") pattern.regex = value.prose();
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
      rules.prefix = value.prose();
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
    project.models = read_models(value);
  } else if (key == "configs") {
    for (const Yaml& config : value.members()) project.configs.push_back(read_config(config));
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
