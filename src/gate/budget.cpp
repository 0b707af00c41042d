#include "gate/budget.hpp"

#include <algorithm>
#include <cmath>

namespace tonnage::gate {

std::span<const double> recent(std::span<const double> history) {
  constexpr std::size_t window = 20;
  return history.last(std::min(history.size(), window));
}

double largest_with_buffer(std::span<const double> history, double percent, double at_least) {
  const double largest = std::ranges::max(recent(history));
  return largest + std::max(std::abs(largest) * percent / 100, at_least);
}

}  // namespace tonnage::gate
