// The vector kernels, which the *_simd.cpp files compile for each instruction set. Internal to this folder.
#pragma once

#include <array>

#include "base/bytes.hpp"

namespace tonnage::codec {

template <typename Byte>
struct BasicPlanes {
  std::size_t width;  // 2 or 4: how many planes there are
  std::size_t count;  // of elements, and so of bytes in each plane
  std::array<Byte*, 4> data;
};
using Planes = BasicPlanes<const std::uint8_t>;
using MutablePlanes = BasicPlanes<std::uint8_t>;

// These two turn elements into byte planes and back. An element's top 16 bits are first rotated left by one.
// That moves the sign away, and leaves the whole exponent of a bf16 or fp32 in the last plane.
void split_elements(const std::uint8_t* elements, const MutablePlanes& planes);
void join_elements(const Planes& planes, std::uint8_t* elements);

inline constexpr std::size_t max_tier_bits = 4;
inline constexpr std::size_t tier_group = 64;

// A tier's symbols lie within a window of this many values, which is the size of a vector's lookup table.
inline constexpr std::size_t tier_window = 16;

// One tier of the escape-tier coder. Symbols go in groups of 64. A group's codes are stored as one 64-bit
// word for each bit of the code, which is what a vector comparison yields at any vector width. All symbol
// buffers need slack.
struct Tier {
  std::size_t bits = 0;
  // These are the symbols of codes 1 to 2^bits - 1. Code 0 means "escaped to the next tier", and holds 0.
  std::array<std::uint8_t, tier_window> symbols{};

  [[nodiscard]] std::size_t symbol_count() const { return (1U << bits) - 1; }
  [[nodiscard]] std::size_t code_bytes(std::size_t count) const {
    return (count + tier_group - 1) / tier_group * bits * sizeof(std::uint64_t);
  }
};

// Writes the codes of `symbols`, and the escaped ones to `escaped`, which may be the same memory.
// Returns how many escaped. `window_start` is the lowest value that the tier could hold.
std::size_t encode_tier(const Tier& tier, std::uint8_t window_start, Bytes symbols, std::uint8_t* codes,
                        std::uint8_t* escaped);

// Returns false when the codes do not escape exactly `escaped.size()` symbols.
bool decode_tier(const Tier& tier, const std::uint8_t* codes, Bytes escaped, MutableBytes symbols);

}  // namespace tonnage::codec
