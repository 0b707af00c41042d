// Judges a run's time against its history: budgets, regressions and creep, without blaming the code for a
// slow host. A history always lists the oldest sample first.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace tonnage::gate {

// A shorter history is too little to judge a run by.
inline constexpr std::size_t min_samples = 5;

// Returns the latest samples, which are those that still describe today's export.
std::span<const double> recent(std::span<const double> history);

// `values` must not be empty.
double median(std::vector<double> values);

// Returns the largest recent value, plus `percent` of it or `at_least`, whichever is more. A flat buffer
// would be 5% of one export and 80% of another.
double largest_with_buffer(std::span<const double> history, double percent, double at_least);

// `history` must not be empty.
double recent_median(std::span<const double> history);

// Returns the largest value that the history's own noise explains, which is at least its median plus
// `at_least`.
double upper_end_of_noise(std::span<const double> history, double at_least);

// Less growth than this share of the median is never reported unasked.
inline constexpr double min_growth = 0.1;

// Scheduling alone adds this much to a short command.
inline constexpr double min_added_seconds = 0.05;

// A slow export is repeated this many times before it fails a cell.
inline constexpr int confirmations = 2;

// Exports once more, and returns the seconds; or nothing if that export failed.
using Rerun = std::function<std::optional<double>()>;

struct Slowdown {
  double seconds;    // the best time of this code
  double reference;  // the recent median, or the base's best time
};

// Returns nothing unless `seconds` exceeds the recent median by more than 10% and by more than the series'
// own noise. Given `rerun`, two more exports must be as slow.
std::optional<Slowdown> compare_with_history(std::span<const double> history, double seconds,
                                             const Rerun& rerun = {});

// Returns whether `seconds` is slow enough, or history short enough, to be worth comparing with a base.
bool is_suspect(std::span<const double> history, double seconds);

inline constexpr std::size_t paired_runs = 3;

// Runs `paired_runs` interleaved pairs on this host. Returns nothing unless the best head time is 10% over
// the best base time, and stops with nothing as soon as an export fails.
std::optional<Slowdown> compare_with_base(const Rerun& base, const Rerun& head);

struct Creep {
  double before;  // typical seconds
  double now;
  // These index the history. The growth began after the first, and no later than the second.
  std::size_t last_steady;
  std::size_t first_grown;
};

// Finds growth too gradual for any one run to count as a regression. Returns nothing unless the latest
// samples exceed the earliest by more than 10% and by more than their noise.
std::optional<Creep> find_creep(std::span<const double> history);

}  // namespace tonnage::gate
