#include "matrix/setting_keys.hpp"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::matrix {
namespace {

template <typename Member, typename Value>
Edit assign(Member Settings::*member, Value value) {
  return [member, value = std::move(value)](Settings& settings) { settings.*member = value; };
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

using BoundsEdit = std::function<void(Bounds&)>;

// The edit is tried at once, so that a bad value is an error with its line even where no cell has it.
BoundsEdit tried(const Yaml& value, BoundsEdit edit) {
  Bounds scratch;
  value.with_location([&] { edit(scratch); });
  return edit;
}

BoundsEdit read_bound(const std::string& measure, const Yaml& value) {
  return tried(value, [measure, name = value.key(), text = value.text()](Bounds& bounds) {
    set_bound(bounds, measure, name, text);
  });
}

// A level is one value, or a map of bounds.
std::vector<BoundsEdit> read_level(const std::string& measure, const Yaml& level) {
  if (!level.is_map())
    return {
        tried(level, [measure, text = level.text()](Bounds& bounds) { set_ceiling(bounds, measure, text); })};
  std::vector<BoundsEdit> edits;
  for (const Yaml& bound : level.members(bound_names)) edits.push_back(read_bound(measure, bound));
  return edits;
}

Edit read_limits(const std::string& measure, const Yaml& value) {
  Bounds warn;
  std::vector<BoundsEdit> fail = value.is_map() ? std::vector<BoundsEdit>() : read_level(measure, value);
  const std::string keys = fmt::format("warn,fail,{}", bound_names);
  for (const Yaml& member : value.is_map() ? value.members(keys) : std::vector<Yaml>()) {
    if (member.key() == "warn") {
      for (const BoundsEdit& edit : read_level(measure, member)) edit(warn);
    } else if (member.key() == "fail") {
      const std::vector<BoundsEdit> edits = read_level(measure, member);
      fail.insert(fail.begin(), edits.begin(), edits.end());
    } else {
      fail.push_back(read_bound(measure, member));
    }
  }
  return [=](Settings& settings) {
    // Setting a warning level, or one bound, must not lift the other limits that the cell inherits.
    Limits& current = settings.budget[measure];
    current.warn = warn;
    for (const BoundsEdit& edit : fail) edit(current.fail);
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

Edit read_accept(const Yaml& map) {
  AcceptedFigures figures;
  for (const Yaml& value : map.members())
    figures[value.key()] =
        value.parsed([&](const std::string& text) { return parse_amount(value.key(), text); });
  return [figures](Settings& settings) {
    for (const auto& [measure, figure] : figures) settings.accept[measure] = figure;
  };
}

Edit read_needs(const Yaml& list) {
  std::vector<Need> needs;
  for (const Yaml& item : list.items()) needs.push_back({item.text(), item.place()});
  return assign(&Settings::needs, needs);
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
      {"needs", read_needs},
      {"budget", read_budget},
      {"accept", read_accept},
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

}  // namespace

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

const std::string& setting_keys() {
  static const std::string keys = [] {
    std::string joined;
    for (const auto& [key, reader] : readers()) joined += key + ",";
    return joined;
  }();
  return keys;
}

Edit read_setting(const Yaml& value) {
  return std::ranges::find(readers(), value.key(), &std::pair<std::string, Reader>::first)->second(value);
}

}  // namespace tonnage::matrix
