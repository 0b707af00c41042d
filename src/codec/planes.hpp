// Codes a chunk of numbers as one plane for each byte of an element. Internal to this folder.
#pragma once

#include "base/binary.hpp"
#include "codec/sampling.hpp"
#include "codec/scratch.hpp"

namespace tonnage::codec {

// This exceeds the chunk's size, because a misleading sample can make a plane grow before it is stored raw.
constexpr std::size_t max_planes_size(std::size_t chunk_size) {
  return 5 * chunk_size / 2 + kib;
}

// `out` has room for max_planes_size.
void encode_planes(Bytes chunk, Layout layout, Output& out);

void decode_planes(BinaryReader& in, MutableBytes chunk);

}  // namespace tonnage::codec
