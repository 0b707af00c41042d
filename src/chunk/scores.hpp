// Scores every offset of a buffer by the eight bytes that start there. Internal to this folder.
#pragma once

#include <functional>
#include <limits>

#include "base/bytes.hpp"

namespace tonnage::chunk {

inline constexpr std::size_t scored_bytes = 8;
inline constexpr std::uint32_t first_multiplier = 0x9e3779b1;
inline constexpr std::uint32_t second_multiplier = 0x85ebca6b;

// One offset in 4,096 reaches this score. Zeros never do.
inline constexpr std::int32_t high_score = std::numeric_limits<std::int32_t>::max() - (1 << 20) + 1;

// The score uses two 32-bit multiplications, because AVX2 and NEON have no 64-bit one.
inline std::int32_t score_at(const std::uint8_t* bytes) {
  return static_cast<std::int32_t>(load_unaligned<std::uint32_t>(bytes) * first_multiplier +
                                   load_unaligned<std::uint32_t>(bytes + 4) * second_multiplier);
}

using ScoreVisitor = std::function<void(std::size_t offset, std::int32_t score)>;

// Visits, in order, the offsets that score at least `high_score`.
void visit_high_scores(Bytes data, const ScoreVisitor& visit);

}  // namespace tonnage::chunk
