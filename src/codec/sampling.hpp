// Chooses how to code a chunk from a sample of it. Internal to this folder.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.hpp"

namespace tonnage::codec {

struct Histogram {
  // skew() runs from 1 for noise to 256 for a constant. Anything below `noise` counts as noise.
  static constexpr double noise = 1.3;
  static constexpr double constant = 256;

  std::array<std::uint16_t, 256> counts{};

  // Returns how many times likelier two sampled bytes are to be equal than in noise. Unlike entropy, this can
  // be estimated from a small sample without bias, and needs no logarithm that CPUs could round differently.
  [[nodiscard]] double skew() const {
    std::uint32_t total = 0;
    std::uint32_t squares = 0;
    for (const std::uint32_t count : counts) {
      total += count;
      squares += count * count;
    }
    return total < 2 ? 1 : constant * (squares - total) / (total * (total - 1));
  }
};

// A chunk seen as little-endian numbers.
struct Layout {
  std::uint8_t width = 1;  // of an element: 1, 2 or 4 bytes
  std::uint8_t lead = 0;   // bytes before the first whole element
};

struct CodingChoice {
  Layout layout;
  bool try_planes = false;
  bool try_zstd = true;
};

CodingChoice choose_codings(Bytes chunk);

}  // namespace tonnage::codec
