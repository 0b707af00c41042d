#include "matrix/settings.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::matrix {

void check_metric_name(std::string_view name) {
  check_name("name of a metric", name);
  if (is_metric(name)) return;
  throw Error(ErrorKind::usage, "a metric cannot be named {}, which tonnage measures itself", quote(name))
      .with_hint("print it under another name");
}

std::optional<Limit> parse_limit(std::string_view measure, const std::string& text) {
  if (text == "none") return std::nullopt;
  if (text == "auto") return Limit{};
  if (measure == time_measure) return Limit{parse_duration(text).count()};
  if (measure == memory_measure || measure == size_measure)
    return Limit{static_cast<double>(parse_size(text))};
  if (const auto number = parse_number(text)) return Limit{number};
  throw Error(ErrorKind::usage, "the budget of {} must be a number, not {}", quote(measure), quote(text));
}

std::optional<Seconds> parse_timeout(const std::string& text) {
  if (text == "none") return std::nullopt;
  if (const Seconds timeout = parse_duration(text); timeout > Seconds(0)) return timeout;
  throw Error(ErrorKind::usage, "a timeout of zero would kill everything")
      .with_hint("for no timeout, write none");
}

Regression parse_regression(const std::string& text) {
  if (text == "off") return Regression::off;
  if (text == "warn") return Regression::warn;
  if (text == "fail") return Regression::fail;
  throw Error(ErrorKind::usage, "regression must be off, warn or fail, not {}", quote(text));
}

}  // namespace tonnage::matrix
