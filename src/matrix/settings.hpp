// How one cell is run and judged.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace tonnage::matrix {

// Any other measure is a number that the export prints after its name.
inline constexpr std::string_view time_measure = "time";
inline constexpr std::string_view memory_measure = "memory";
inline constexpr std::string_view size_measure = "size";

inline bool is_metric(std::string_view measure) {
  return measure != time_measure && measure != memory_measure && measure != size_measure;
}

// Throws ErrorKind::usage for a name that is empty, or is that of one of the three above.
void check_metric_name(std::string_view name);

struct Limit {
  std::optional<double> value;  // in seconds, bytes or the metric's own unit; empty for `auto`
};

struct Limits {
  std::optional<Limit> warn;
  std::optional<Limit> fail;
};

// The key is the measure's name.
using Budget = std::map<std::string, Limits, std::less<>>;

// Parses `auto`, `none`, or an amount in the measure's unit. Throws ErrorKind::usage.
std::optional<Limit> parse_limit(std::string_view measure, const std::string& text);

// The margin that `budget: auto` adds to the largest recent value.
struct Buffer {
  double percent = 20;
  Seconds at_least{10};
};

enum class Regression { off, warn, fail };

inline constexpr int max_retries = 10;

// Both throw ErrorKind::usage. A timeout may be `none`.
std::optional<Seconds> parse_timeout(const std::string& text);
Regression parse_regression(const std::string& text);

struct CacheSpec {
  std::vector<std::string> inputs;
  std::vector<std::string> fingerprint;
  std::vector<std::string> env;
};

struct Settings {
  std::string setup;
  std::string run;
  std::string check;
  std::vector<std::string> outputs;
  std::map<std::string, std::string> env;
  std::vector<std::string> required_programs;
  std::vector<std::string> required_env;
  std::optional<CacheSpec> cache;
  bool upload = true;
  std::string skip;    // the reason
  std::string runner;  // a label for the CI's scheduler

  std::optional<Seconds> timeout;  // for each command
  std::optional<Seconds> silence_timeout;
  int retries = 1;

  Budget budget;
  Buffer buffer;
  std::optional<Regression> regression;  // by default it warns, or fails when a base checkout is given
};

}  // namespace tonnage::matrix
