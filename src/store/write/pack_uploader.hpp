// Fills packs with new chunks and uploads them in the background, a bounded number at a time.
#pragma once

#include <deque>
#include <optional>

#include "base/thread_pool.hpp"
#include "store/format/pack.hpp"

namespace tonnage::store {

// One connection to S3 takes a fifth of a second to send a whole pack, so a small push fills several smaller
// ones. Each pack costs two requests, which is why they get no smaller than 10 MiB.
std::size_t pack_size_for(std::uint64_t push_size);

// Encodes a chunk that waits for its turn in a pack. The result takes no more memory than it needs.
std::vector<std::uint8_t> encode_chunk(Bytes plain);

class PackUploader {
public:
  // Hears of each pack once it is stored, on the thread that uploaded it.
  using Listener = std::function<void(const PackRef&)>;

  // Writes to the store's own scope. `pack_size` is at most PackBuilder::target_size.
  PackUploader(const Store& store, std::size_t pack_size, Listener on_stored);

  // Waits while uploads are behind, and throws if one has failed. The pack is one that finish() returns.
  ChunkPlace add(const chunk::Digest& digest, std::size_t plain_size, Bytes encoded);

  // Returns once every chunk is stored.
  std::vector<PackRef> finish();

private:
  void upload_open_pack();

  const Store& store_;
  const std::size_t pack_size_;
  Listener on_stored_;
  os::BufferPool buffers_{PackBuilder::buffer_size};
  std::optional<PackBuilder> open_pack_;
  std::deque<PackRef> packs_;  // each is filled in by its upload
  TaskQueue<> uploads_;
};

}  // namespace tonnage::store
