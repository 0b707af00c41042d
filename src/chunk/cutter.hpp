// Decides where a file is cut into chunks.
//
// A cut falls where an offset's score is the highest within 32 KiB on either side, which makes chunks of
// 64 KiB on average. Whether an offset is a cut depends only on the bytes around it, never on an earlier
// cut. So threads can cut parts of one file apart, and moved bytes are cut as before.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace tonnage::chunk {

// Every root records this version. Any change to where cuts fall needs a new one.
inline constexpr int cutter_version = 3;

inline constexpr std::uint64_t peak_reach = 32 * kib;

// Data without peaks, such as zeros, is cut at the multiples of a step. Such a cut does not move with the
// bytes, so it must be further from any peak than ordinary data ever is.
inline constexpr std::uint64_t grid_step = 64 * kib;
inline constexpr std::uint64_t grid_clearance = 96 * kib;

inline constexpr std::uint64_t max_chunk_size = 2 * grid_clearance + grid_step;

// A half-open range of offsets in a file.
struct Span {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

// Returns the bytes needed to cut `part`, which are at most `max_context_overhead` more than the part.
Span context_of(Span part, std::uint64_t file_size);
inline constexpr std::uint64_t max_context_overhead = 2 * (peak_reach + 8) + grid_clearance + max_chunk_size;

// Returns the chunks that begin within `part`. `context` holds the bytes of context_of(part, file_size).
// `cut_points` ascend, and what lies between two is cut as if it were a file of its own.
std::vector<Span> cut(Span part, std::uint64_t file_size, Bytes context,
                      std::span<const std::uint64_t> cut_points = {});

}  // namespace tonnage::chunk
