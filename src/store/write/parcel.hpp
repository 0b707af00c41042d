// A segment on its way from a file to the packs. Internal to a push.
#pragma once

#include <vector>

#include "chunk/scanner.hpp"
#include "codec/codec.hpp"
#include "store/local/credential_check.hpp"

namespace tonnage::store {

static_assert(chunk::max_chunk_size <= codec::max_plain_size);

class Parcel {
public:
  // Compressing costs much less while a chunk is still in the core's cache, so where nearly all are
  // expected to be new, that is done `eagerly`: before it is known.
  Parcel(chunk::Scanner& scanner, const chunk::Segment& segment, bool eagerly)
      : buffers_(&scanner.buffers()) {
    scanned_ = scanner.scan(segment, [&](const chunk::Chunk& piece) {
      refuse_credentials(scanner.files()[piece.file], piece);
      encoded_.push_back(eagerly && !piece.is_zeros ? encode(piece.data) : Bytes());
    });
    if (eagerly) scanned_.memory.reset();
  }

  // Their data may be gone, but for its size.
  [[nodiscard]] const std::vector<chunk::Chunk>& chunks() const { return scanned_.chunks; }

  // Empty unless the chunk is new.
  [[nodiscard]] Bytes encoded(std::size_t index) const { return encoded_[index]; }

  void encode_only(const std::vector<bool>& is_new) {
    for (std::size_t i = 0; i < is_new.size(); ++i) {
      if (!is_new[i]) encoded_[i] = {};
      if (is_new[i] && encoded_[i].empty()) encoded_[i] = encode(scanned_.chunks[i].data);
    }
    scanned_.memory.reset();
  }

private:
  Bytes encode(Bytes plain) {
    if (!memory_) {
      memory_ = buffers_->take();
      unused_ = {memory_.get(), chunk::segment_buffer_size};
    }
    const Bytes result = unused_.first(codec::encode(plain, unused_));
    unused_ = unused_.subspan(result.size());
    return result;
  }

  os::BufferPool* buffers_;
  chunk::ScannedSegment scanned_;
  os::BufferPool::Buffer memory_;
  MutableBytes unused_;
  std::vector<Bytes> encoded_;
};

}  // namespace tonnage::store
