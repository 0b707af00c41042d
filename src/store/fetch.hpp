// Downloads chunks in few large ranges, and verifies each as it arrives.
#pragma once

#include <functional>
#include <vector>

#include "store/contents.hpp"

namespace tonnage::store {

// The wanted chunks that one request fetches: of one pack, in order, and at least one.
using ChunkRange = std::vector<ChunkPlace>;

// A request costs about as much time and money as this many unwanted bytes.
inline constexpr std::uint64_t gap_worth_bridging = 512 * kib;

// `wanted` is in any order, and has no place twice.
std::vector<ChunkRange> plan_ranges(const Contents& contents, std::vector<ChunkPlace> wanted,
                                    std::uint64_t largest_bridged_gap = gap_worth_bridging);

// `plain` matches the chunk's digest, and lives only as long as the call.
using ChunkSink = std::function<void(ChunkPlace place, Bytes plain)>;

// Hands each chunk to `sink` once. Throws MissingPack, or ErrorKind::damaged for a chunk that is wrong on
// every reading.
void fetch_range(const Store& store, const Contents& contents, const ChunkRange& range,
                 const ChunkSink& sink);

using PackSink = std::function<void(std::uint32_t chunk, Bytes plain)>;

// The same, for ascending indexes into one pack's table. Both leave a note of a damaged pack.
void fetch_chunks(const Store& store, const PackRef& pack, const PackTable& table,
                  const std::vector<std::uint32_t>& wanted, const PackSink& sink);

}  // namespace tonnage::store
