#include "matrix/project.hpp"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "matrix/yaml.hpp"

namespace tonnage::matrix {
namespace {

template <typename Member, typename Value>
Edit assign(Member Settings::*member, Value value) {
  return [member, value = std::move(value)](Settings& settings) { settings.*member = value; };
}

void check_variable_name(const Yaml& place, const std::string& name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, is_word)) {
    throw place.error("{} is not the name of an environment variable", quote(name));
  }
}

std::string read_variable_name(const Yaml& value) {
  check_variable_name(value, value.text());
  return value.text();
}

std::vector<std::string> read_variable_names(const Yaml& list) {
  std::vector<std::string> names;
  for (const Yaml& item : list.items()) names.push_back(read_variable_name(item));
  return names;
}

Edit read_env(const Yaml& map) {
  std::map<std::string, std::string> variables;
  for (const Yaml& value : map.members()) {
    check_variable_name(value, value.key());
    if (contains(split_list("MODEL,CONFIG,OUT"), value.key()))
      throw value.error("tonnage itself sets {}", value.key());
    variables[value.key()] = value.free_text();
  }
  return [variables](Settings& settings) {
    for (const auto& [name, value] : variables) settings.env[name] = value;
  };
}

Edit read_requires(const Yaml& map) {
  std::vector<std::string> programs;
  std::vector<std::string> variables;
  for (const Yaml& value : map.members("programs,env")) {
    if (value.key() == "programs") programs = value.texts();
    if (value.key() == "env") variables = read_variable_names(value);
  }
  return [programs, variables](Settings& settings) {
    settings.required_programs.insert(settings.required_programs.end(), programs.begin(), programs.end());
    settings.required_env.insert(settings.required_env.end(), variables.begin(), variables.end());
  };
}

Edit read_cache(const Yaml& map) {
  if (map.is_text() && map.text() == "none") return assign(&Settings::cache, std::nullopt);
  CacheSpec cache;
  bool has_fingerprint = false;
  for (const Yaml& value : map.members("inputs,fingerprint,env")) {
    if (value.key() == "inputs") cache.inputs = value.texts();
    if (value.key() == "env") cache.env = read_variable_names(value);
    if (value.key() != "fingerprint") continue;
    has_fingerprint = true;
    for (const Yaml& command : value.items()) cache.fingerprint.push_back(command.script());
  }
  if (!has_fingerprint) {
    throw map.error("`cache` needs a `fingerprint`, because tools and weights change too")
        .with_hint(
            "list commands whose output tells their versions, such as `pip freeze`; or write `fingerprint: "
            "[]`");
  }
  return assign(&Settings::cache, cache);
}

Edit read_limits(const std::string& measure, const Yaml& value) {
  const auto parse = [&](const std::string& text) { return parse_limit(measure, text); };
  Limits limits{.fail = value.is_map() ? std::nullopt : value.parsed(parse)};
  bool states_fail = !value.is_map();
  for (const Yaml& level : value.is_map() ? value.members("warn,fail") : std::vector<Yaml>()) {
    (level.key() == "warn" ? limits.warn : limits.fail) = level.parsed(parse);
    states_fail = states_fail || level.key() == "fail";
  }
  return [=](Settings& settings) {
    // Setting a warning level must not lift the limit that the cell inherits.
    Limits& current = settings.budget[measure];
    current = {limits.warn, states_fail ? limits.fail : current.fail};
  };
}

Edit read_budget(const Yaml& budget) {
  if (budget.is_text() && budget.text() == "none") return assign(&Settings::budget, Budget{});
  if (!budget.is_map()) return read_limits(std::string(time_measure), budget);
  Edits edits;
  for (const Yaml& value : budget.members("time,memory,size,metrics")) {
    if (value.key() != "metrics") edits.push_back(read_limits(value.key(), value));
    for (const Yaml& metric : value.key() == "metrics" ? value.members() : std::vector<Yaml>()) {
      metric.with_location([&] { check_metric_name(metric.key()); });
      edits.push_back(read_limits(metric.key(), metric));
    }
  }
  return [edits](Settings& settings) {
    for (const Edit& edit : edits) edit(settings);
  };
}

Edit read_outputs(const Yaml& list) {
  // An empty list would be read as "all", which is the opposite of what was written.
  if (list.items().empty())
    throw list.error("`outputs` is an empty list")
        .with_hint("\"*\" stores all of $OUT, and `upload: false` none");
  return assign(&Settings::outputs, list.texts());
}

Edit read_buffer(const Yaml& map) {
  Buffer buffer;
  for (const Yaml& value : map.members("percent,at_least")) {
    if (value.key() == "at_least") buffer.at_least = value.parsed(parse_duration);
    if (value.key() == "percent") buffer.percent = value.number();
    if (buffer.percent < 0) throw value.error("the buffer cannot be negative");
  }
  return assign(&Settings::buffer, buffer);
}

Edit read_retries(const Yaml& value) {
  const auto retries = parse_unsigned(value.text());
  if (!retries || *retries > max_retries)
    throw value.error("`retries` must be a whole number from 0 to {}", max_retries);
  return assign(&Settings::retries, static_cast<int>(*retries));
}

Edit read_skip(const Yaml& value) {
  const std::string reason(trim(value.free_text()));
  if (reason == "false") return assign(&Settings::skip, "");
  if (reason.empty() ||
      contains(split_list("true,yes,y,on,1,false,no,n,off,0,none,never"), to_lower(reason))) {
    throw value.error("`skip` takes the reason for skipping, or false");
  }
  return assign(&Settings::skip, mask_secrets(reason));
}

// Bash's -e ignores a negated command, so one that is not the last of its script checks nothing.
std::string read_script(const Yaml& value) {
  static const RE2 negated(R"(!\s.*)", RE2::Latin1);
  static const RE2 is_used(R"(\|\||&&|\$\?|<<|;\s*(?:then|do)\b|\|$)", RE2::Latin1);
  static const RE2 ends_or_uses_it(R"(^(?:then|do|done|else|elif|fi|esac)\b|^[;})]|\$\?)", RE2::Latin1);
  std::string script = value.script();
  if (!contains(script, '!')) return script;
  const std::string joined = replace_each(script, "\\\n", " ");
  std::string_view unchecked;
  for (std::string_view line : split(joined, '\n')) {
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (!unchecked.empty() && !RE2::PartialMatch(line, ends_or_uses_it)) {
      throw value
          .error("bash would ignore a failure of {}, because it starts with ! and is not the last command",
                 quote(unchecked))
          .with_hint("end it with `|| exit 1`");
    }
    unchecked = RE2::FullMatch(line, negated) && !RE2::PartialMatch(line, is_used) ? line : "";
  }
  return script;
}

using Reader = Edit (*)(const Yaml&);

const std::vector<std::pair<std::string, Reader>>& readers() {
  static const std::vector<std::pair<std::string, Reader>> table = {
      {"run", [](const Yaml& value) { return assign(&Settings::run, read_script(value)); }},
      {"setup", [](const Yaml& value) { return assign(&Settings::setup, read_script(value)); }},
      {"check", [](const Yaml& value) { return assign(&Settings::check, read_script(value)); }},
      {"outputs", read_outputs},
      {"env", read_env},
      {"requires", read_requires},
      {"budget", read_budget},
      {"timeout", [](const Yaml& value) { return assign(&Settings::timeout, value.parsed(parse_timeout)); }},
      {"runner", [](const Yaml& value) { return assign(&Settings::runner, value.text()); }},
      {"skip", read_skip},
      {"cache", read_cache},
      {"upload", [](const Yaml& value) { return assign(&Settings::upload, value.boolean()); }},
      {"silence_timeout",
       [](const Yaml& value) { return assign(&Settings::silence_timeout, value.parsed(parse_timeout)); }},
      {"retries", read_retries},
      {"buffer", read_buffer},
      {"regression",
       [](const Yaml& value) { return assign(&Settings::regression, value.parsed(parse_regression)); }},
  };
  return table;
}

// Returns, comma-separated, the keys that may stand at the top of the file, in a config or in an override.
const std::string& setting_keys() {
  static const std::string keys = [] {
    std::string joined;
    for (const auto& [key, reader] : readers()) joined += key + ",";
    return joined;
  }();
  return keys;
}

// The key of `value` must be one of setting_keys().
Edit read_setting(const Yaml& value) {
  return std::ranges::find(readers(), value.key(), &std::pair<std::string, Reader>::first)->second(value);
}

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
  // An empty list would be read as "all", which is the opposite of what was written.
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
