// Downloads chunks in few large ranges, and verifies each as it arrives.
#pragma once

#include <functional>
#include <vector>

#include "store/read/contents.hpp"

namespace tonnage::store {

// The wanted chunks that one request fetches: of one pack, in order, and at least one.
using ChunkRange = std::vector<ChunkPlace>;

struct RangeLimits {
  // A request costs about as much time and money as this many unwanted bytes.
  std::uint64_t bridged_gap = 512 * kib;
  // Keeps all cores busy on a pack that compressed very well.
  std::uint64_t plain_bytes = 64 * mib;
};

// `wanted` is in any order, and has no place twice.
std::vector<ChunkRange> plan_ranges(const Contents& contents, std::vector<ChunkPlace> wanted,
                                    RangeLimits limits = {});

// `plain` matches the chunk's digest.
using ChunkSink = std::function<void(ChunkPlace place, Bytes plain)>;

// Gives the memory that the next chunk is decoded into.
using RoomSource = std::function<MutableBytes(std::size_t size)>;

// The same memory for each of a thread's chunks, which therefore live only as long as the sink's call.
MutableBytes reused_room(std::size_t size);

// Hands each chunk to `sink` once. Throws MissingPack, or ErrorKind::damaged for a chunk that is wrong on
// every reading.
void fetch_range(const Store& store, const Contents& contents, const ChunkRange& range, const ChunkSink& sink,
                 const RoomSource& room = reused_room);

using PackSink = std::function<void(std::uint32_t chunk, Bytes plain)>;

// The same, for ascending indexes into one pack's table. Both leave a note of a damaged pack.
void fetch_chunks(const Store& store, const PackRef& pack, const PackTable& table,
                  const std::vector<std::uint32_t>& wanted, const PackSink& sink,
                  const RoomSource& room = reused_room);

}  // namespace tonnage::store
