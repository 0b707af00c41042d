#include "matrix/settings.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::matrix {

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
