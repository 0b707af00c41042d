// The limits on what an export measures.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace tonnage::matrix {

// Any other measure is a metric: a number that the export or its check reports.
inline constexpr std::string_view time_measure = "time";
inline constexpr std::string_view memory_measure = "memory";
inline constexpr std::string_view size_measure = "size";

inline bool is_metric(std::string_view measure) {
  return measure != time_measure && measure != memory_measure && measure != size_measure;
}

// Time and memory describe the machine as much as the code. The other measures describe the model.
inline bool depends_on_the_machine(std::string_view measure) {
  return measure == time_measure || measure == memory_measure;
}

// Throws ErrorKind::usage for a name that is empty, or is that of one of the three above.
void check_metric_name(std::string_view name);

// Both use the measure's unit. The first throws ErrorKind::usage.
double parse_amount(std::string_view measure, const std::string& text);
std::string format_amount(std::string_view measure, double amount);

enum class Bound { max, max_rise, min, max_drop };

// The bounds' names in the config file.
inline constexpr std::string_view bound_names = "max,max_rise,min,max_drop";

inline bool is_ceiling(Bound bound) {
  return bound == Bound::max || bound == Bound::max_rise;
}

// A relative bound limits the change from main.
inline bool is_relative(Bound bound) {
  return bound == Bound::max_rise || bound == Bound::max_drop;
}

struct Limit {
  std::optional<double> value;  // empty for `auto`
  bool is_percent = false;      // of main's figure
};

// Returns text such as "20m", "2%" or "auto".
std::string format_limit(std::string_view measure, const Limit& limit);

using Bounds = std::map<Bound, Limit>;

// Sets the bound with this name, or lifts it if `text` is `none`. Throws ErrorKind::usage.
void set_bound(Bounds& bounds, std::string_view measure, const std::string& name, const std::string& text);

// Applies a budget that is one value. An amount, `auto` or a rise such as `+2%` replaces the ceilings, and
// `none` lifts every bound. Throws ErrorKind::usage.
void set_ceiling(Bounds& bounds, std::string_view measure, const std::string& text);

struct Limits {
  Bounds warn;
  Bounds fail;

  [[nodiscard]] bool has_any(const std::function<bool(Bound, const Limit&)>& is_wanted) const;
};

// The key of each is the measure's name.
using Budget = std::map<std::string, Limits, std::less<>>;
using AcceptedFigures = std::map<std::string, double>;

// The margin that `auto` adds to main's figures.
struct Buffer {
  double percent = 20;
  Seconds at_least{10};
};

}  // namespace tonnage::matrix
