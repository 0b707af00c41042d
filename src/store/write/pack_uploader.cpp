#include "store/write/pack_uploader.hpp"

#include "codec/codec.hpp"
#include "store/format/document.hpp"

namespace tonnage::store {
namespace {

// At S3's 85 MB/s for each connection this is about 1 GB/s, in 200 MB of memory.
constexpr std::size_t max_uploads = 12;

// A write that is in doubt could bring the pack back after a collector had deleted it, just long enough
// for a writer to see it. So that name is given up, and left to the collector.
PackRef upload_pack(const Store& store, const PackBuilder::Finished& pack) {
  PackRef ref = pack.ref;
  for (int attempt = 0; attempt < max_protocol_attempts; ++attempt) {
    ref.id = random_hex(16);
    const auto delivery =
        store.backend().put(ref.key(), {pack.memory.get(), ref.size}, backend::Durability::required);
    if (delivery == backend::Delivery::once) return ref;
  }
  throw Error(ErrorKind::unreachable, "{} keeps losing its replies to uploads", store.location());
}

}  // namespace

std::size_t pack_size_for(std::uint64_t push_size) {
  return std::clamp<std::uint64_t>(push_size / 6, 10 * mib, PackBuilder::target_size);
}

std::vector<std::uint8_t> encode_chunk(Bytes plain) {
  thread_local std::vector<std::uint8_t> memory(codec::max_encoded_size(codec::max_plain_size));
  return {memory.data(), memory.data() + codec::encode(plain, memory)};
}

PackUploader::PackUploader(const Store& store, std::size_t pack_size, Listener on_stored)
    : store_(store),
      pack_size_(pack_size),
      on_stored_(std::move(on_stored)),
      // Whichever upload finishes first frees a place, so one slow request idles no other connection.
      uploads_(std::min(store.concurrency(), max_uploads), ResultOrder::as_finished) {}

ChunkPlace PackUploader::add(const chunk::Digest& digest, std::size_t plain_size, Bytes encoded) {
  if (!open_pack_) {
    if (uploads_.is_full()) uploads_.take();
    open_pack_.emplace(buffers_.take());
  }
  const ChunkPlace place{static_cast<std::uint32_t>(packs_.size()),
                         open_pack_->add(digest, plain_size, encoded)};
  if (open_pack_->size() >= pack_size_) upload_open_pack();
  return place;
}

std::vector<PackRef> PackUploader::finish() {
  if (open_pack_) upload_open_pack();
  while (!uploads_.is_empty()) uploads_.take();
  return {packs_.begin(), packs_.end()};
}

void PackUploader::upload_open_pack() {
  PackBuilder::Finished pack = std::move(*open_pack_).finish(store_.scope());
  open_pack_.reset();
  uploads_.add([this, &ref = packs_.emplace_back(), pack = std::move(pack)] {
    ref = upload_pack(store_, pack);
    on_stored_(ref);
  });
}

}  // namespace tonnage::store
