#include "gate/gate.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tonnage::gate {
namespace {

const double min_log_growth = std::log1p(min_growth);

// Noise seldom takes a value further than this many spreads from the median.
constexpr double spreads = 3;

// Returns the median absolute deviation, scaled to equal the standard deviation of normal data.
double spread(std::vector<double> values) {
  constexpr double normal_scale = 1.4826;
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return normal_scale * median(std::move(values));
}

// Noise multiplies a time rather than adding to it, so the gate works on logarithms.
std::vector<double> logarithms(std::span<const double> seconds) {
  constexpr double shortest = 1e-6;
  std::vector<double> result;
  for (const double value : seconds) result.push_back(std::log(std::max(value, shortest)));
  return result;
}

// Returns whether `seconds` exceeds `reference` by a factor of more than e^log_growth, and by more than
// scheduling alone adds to a short command.
bool is_slower(double seconds, double reference, double log_growth) {
  return seconds > reference * std::exp(log_growth) && seconds > reference + min_added_seconds;
}

struct TypicalTime {
  double seconds;
  double log_spread;
};

TypicalTime describe(std::span<const double> history) {
  const std::vector<double> logs = logarithms(recent(history));
  return {std::exp(median(logs)), spread(logs)};
}

constexpr std::size_t shortest_end = 5;

// Estimates the noise from the steps between neighbours, which a trend hardly changes.
double noise_of(const std::vector<double>& logs) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < logs.size(); ++i) steps.push_back(logs[i] - logs[i - 1]);
  return spread(steps) / std::sqrt(2.0);
}

// Measures how far the series is from one that holds `before` until `from`, rises evenly to `after` at `to`,
// and then stays there.
double fit_error(const std::vector<double>& logs, double before, double after, std::size_t from,
                 std::size_t to) {
  double total = 0;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const double share = static_cast<double>(std::clamp(i, from, to) - from) / static_cast<double>(to - from);
    total += std::abs(logs[i] - (before + share * (after - before)));
  }
  return total;
}

}  // namespace

std::span<const double> recent(std::span<const double> history) {
  constexpr std::size_t window = 20;
  return history.last(std::min(history.size(), window));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double largest_with_buffer(std::span<const double> history, double percent, double at_least) {
  const double largest = std::ranges::max(recent(history));
  return largest + std::max(std::abs(largest) * percent / 100, at_least);
}

double recent_median(std::span<const double> history) {
  return median({recent(history).begin(), recent(history).end()});
}

double upper_end_of_noise(std::span<const double> history, double at_least) {
  const double usual = recent_median(history);
  return std::max(usual * std::exp(spreads * describe(history).log_spread), usual + at_least);
}

std::optional<Slowdown> compare_with_history(std::span<const double> history, double seconds,
                                             const Rerun& rerun) {
  if (history.size() < min_samples) return std::nullopt;
  const TypicalTime usual = describe(history);
  const double allowed = std::max(min_log_growth, spreads * usual.log_spread);
  for (int i = 0; rerun && i < confirmations && is_slower(seconds, usual.seconds, allowed); ++i) {
    seconds = std::min(seconds, rerun().value_or(seconds));
  }
  return is_slower(seconds, usual.seconds, allowed) ? std::optional(Slowdown{seconds, usual.seconds})
                                                    : std::nullopt;
}

bool is_suspect(std::span<const double> history, double seconds) {
  if (history.size() < min_samples) return true;
  // Where hosts vary, a fast one can hide slow code, so noise lowers this threshold. A false alarm here costs
  // only the paired runs.
  const TypicalTime usual = describe(history);
  return is_slower(seconds, usual.seconds, std::max(0.0, min_log_growth - usual.log_spread / 2));
}

std::optional<Slowdown> compare_with_base(const Rerun& base, const Rerun& head) {
  Slowdown best{HUGE_VAL, HUGE_VAL};
  for (std::size_t pair = 0; pair < paired_runs; ++pair) {
    const auto base_seconds = base();
    const auto head_seconds = base_seconds ? head() : std::nullopt;
    if (!head_seconds) return std::nullopt;
    best = {std::min(best.seconds, *head_seconds), std::min(best.reference, *base_seconds)};
  }
  return is_slower(best.seconds, best.reference, min_log_growth) ? std::optional(best) : std::nullopt;
}

std::optional<Creep> find_creep(std::span<const double> history) {
  if (history.size() < 2 * shortest_end) return std::nullopt;
  const std::vector<double> logs = logarithms(history);
  const auto end_length =
      static_cast<std::ptrdiff_t>(std::clamp(logs.size() / 5, shortest_end, 2 * shortest_end));
  const double before = median({logs.begin(), logs.begin() + end_length});
  const double after = median({logs.end() - end_length, logs.end()});
  const double noise = noise_of(logs);
  if (!is_slower(std::exp(after), std::exp(before), std::max(min_log_growth, 3 * noise))) return std::nullopt;

  std::size_t best_from = 0;
  std::size_t best_to = 1;
  double best_error = HUGE_VAL;
  for (std::size_t from = 0; from + 1 < logs.size(); ++from) {
    // Every short rise is tried, and ever fewer long ones.
    for (std::size_t to = from + 1; to < logs.size(); to += 1 + (to - from) / 8) {
      const double candidate = fit_error(logs, before, after, from, to);
      if (candidate < best_error) std::tie(best_error, best_from, best_to) = std::tuple(candidate, from, to);
    }
  }
  // The start is uncertain by as many runs as the rise takes to climb out of the noise. Where it rose from
  // the very first sample, `before` is itself part-way up.
  const double rise_per_run = (after - before) / static_cast<double>(best_to - best_from);
  const auto uncertainty = static_cast<std::size_t>(2 * noise / rise_per_run);
  const bool from_the_start =
      best_to > best_from + 1 && best_from <= static_cast<std::size_t>(end_length) / 2;
  return Creep{std::exp(before), std::exp(after),
               from_the_start ? 0 : best_from - std::min(best_from, uncertainty),
               std::min(best_from + 1 + uncertainty, best_to)};
}

}  // namespace tonnage::gate
