// Zstandard frames. Safe to call from many threads.
#pragma once

#include <optional>

#include "base/bytes.hpp"

namespace tonnage::codec {

enum class ZstdMode {
  matches,       // level 3
  huffman_only,  // no search for matches: several times faster where there are none
};

// Returns the size of the frame, or nothing when it does not fit in `out`.
std::optional<std::size_t> zstd_compress(Bytes plain, MutableBytes out, ZstdMode mode);

// Lengthens `frame` to at least `size`, by appending a frame that decompression skips.
void zstd_pad(std::string& frame, std::size_t size);

// Fills `plain` exactly, or throws ErrorKind::damaged.
void zstd_decompress(Bytes frame, MutableBytes plain);

}  // namespace tonnage::codec
