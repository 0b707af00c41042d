// Every random choice of a schedule, so that its seed replays it.
#pragma once

#include <cstdint>
#include <random>

namespace tonnage::test {

// The standard distributions differ between libraries, so this uses none.
class Dice {
public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  bool per_mille(std::size_t chance) { return below(1000) < chance; }

  template <typename Range>
  auto& pick(Range& range) {
    return range[below(std::size(range))];
  }

private:
  std::mt19937_64 engine_;
};

// Restarts the sequence that stands in for random_hex(): names decide the order of listings.
void seed_names(std::uint64_t seed);

}  // namespace tonnage::test
