// Compresses one chunk at a time, knowing nothing of the file that it came from.
//
// Weights barely yield to an ordinary compressor, because their structure is by position: one byte of
// each element holds a nearly constant exponent, and the rest is noise. So a sample of the chunk decides
// between byte planes and zstd. The output is the same on every CPU. Safe to call from many threads.
#pragma once

#include "base/bytes.hpp"

namespace tonnage::codec {

inline constexpr std::size_t max_plain_size = 256 * kib;

constexpr std::size_t max_encoded_size(std::size_t plain_size) {
  return plain_size + 1;
}

// `out` holds at least max_encoded_size bytes. Returns how many were used; the rest may be
// overwritten too, and having a few times more saves a copy.
std::size_t encode(Bytes plain, MutableBytes out);

// Fills `plain`, whose size is the original's, or throws ErrorKind::damaged or unsupported. It is safe on
// any input, but only a digest can tell that the result is right.
void decode(Bytes encoded, MutableBytes plain);

}  // namespace tonnage::codec
