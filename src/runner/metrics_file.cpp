#include "runner/metrics_file.hpp"

#include <cmath>
#include <sstream>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "matrix/budget.hpp"

namespace tonnage::runner {
namespace {

Error bad_metric(std::string_view problem) {
  return Error(ErrorKind::failed, "{}", problem)
      .with_hint("write lines such as accuracy=0.91, or one JSON object of numbers, and nothing else");
}

Error on_line(const Error& error, std::string_view text, std::size_t position) {
  constexpr std::size_t longest_shown = 120;
  const std::string_view before = text.substr(0, position);
  const std::string_view rest = text.substr(before.rfind('\n') + 1);
  const std::string line = mask_secrets(trim(rest.substr(0, rest.find('\n'))));
  return error.within(fmt::format("line {} of $METRICS, {}", std::ranges::count(before, '\n') + 1,
                                  quote(line.substr(0, longest_shown))));
}

void add_reported(ledger::Figures& figures, const std::string& name, std::optional<double> value) {
  if (name.size() > max_metric_name_size)
    throw Error(ErrorKind::failed, "the name is longer than {} bytes", max_metric_name_size);
  if (mask_secrets(name) != name) throw Error(ErrorKind::failed, "the name holds a secret");
  matrix::check_metric_name(name);
  if (!value) throw bad_metric(fmt::format("the value of {} is not one finite number", quote(name)));
  figures.add_metric(name, *value);
  if (figures.metrics.size() > max_metrics)
    throw Error(ErrorKind::failed, "there are more than {} metrics", max_metrics);
}

ledger::Figures parse_metric_lines(std::string_view text) {
  ledger::Figures figures;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#')) continue;
    try {
      const std::size_t equals = line.find('=');
      if (equals == std::string_view::npos) throw bad_metric("it is not NAME=VALUE");
      add_reported(figures, std::string(trim(line.substr(0, equals))),
                   parse_metric(std::string(trim(line.substr(equals + 1)))));
    } catch (const Error& error) {
      throw on_line(error, text, whole.data() - text.data());
    }
  }
  return figures;
}

// The parser's events are read as they come, because only then is their line known, and no repeated key lost.
ledger::Figures parse_metric_object(const std::string& text) {
  using Event = Json::parse_event_t;
  ledger::Figures figures;
  std::istringstream input(text);
  std::optional<std::string> name;
  const auto read_event = [&](int depth, Event event, const Json& value) {
    if (event == Event::key) {
      name = value.get<std::string>();
    } else if (depth > 0) {
      add_reported(figures, *name, value.is_number() ? std::optional(value.get<double>()) : std::nullopt);
      name.reset();
    }
    return true;
  };
  // The parser may have read one character beyond the token, and that may end the line.
  const auto position = [&] {
    const std::streamoff read = input.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    return text.find_last_not_of(" \t\r\n", read - 1);
  };
  try {
    std::ignore = Json::parse(input, read_event);
    return figures;
  } catch (const Error& error) {
    throw on_line(error, text, position());
  } catch (const Json::exception&) {
    throw on_line(bad_metric(name ? fmt::format("the value of {} is not one finite number", quote(*name))
                                  : "the file is not one JSON object"),
                  text, position());
  }
}

}  // namespace

std::optional<double> parse_metric(std::string text) {
  static const RE2 number(R"([-+]?(?:(?:\d+|[1-9]\d*(?:[,_]\d{3})+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)");
  if (!RE2::FullMatch(text, number)) return std::nullopt;
  std::erase_if(text, [](char c) { return c == ',' || c == '_'; });
  const double value = std::strtod(text.c_str(), nullptr);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

ledger::Figures parse_metrics_file(const std::string& contents) {
  const std::string text = as_utf8(contents, "$METRICS");
  return trim(text).starts_with('{') ? parse_metric_object(text) : parse_metric_lines(text);
}

}  // namespace tonnage::runner
