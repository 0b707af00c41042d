#include "chunk/digest.hpp"

#include <utility>

namespace tonnage::chunk {

namespace {

// BLAKE3 detects the CPU's features on first use, without a lock, so use it before any thread starts.
[[maybe_unused]] const Digest first_digest = digest_of({});

}  // namespace

Digest digest_of(Bytes bytes) {
  blake3_hasher hasher;
  blake3_hasher_init(&hasher);
  blake3_hasher_update(&hasher, bytes.data(), bytes.size());
  Digest digest;
  blake3_hasher_finalize(&hasher, digest.bytes.data(), digest.bytes.size());
  return digest;
}

FileDigest::FileDigest() {
  blake3_hasher_init(&hasher_);
}

void FileDigest::add(std::uint64_t size, const Digest& digest) {
  if (digest == Digest{}) {
    pending_zeros_ += size;
    return;
  }
  flush_zeros();
  add_entry(size, digest);
}

Digest FileDigest::finish() {
  flush_zeros();
  Digest digest;
  blake3_hasher_finalize(&hasher_, digest.bytes.data(), digest.bytes.size());
  return digest;
}

void FileDigest::add_entry(std::uint64_t size, const Digest& digest) {
  blake3_hasher_update(&hasher_, &size, sizeof size);
  blake3_hasher_update(&hasher_, digest.bytes.data(), digest.bytes.size());
}

void FileDigest::flush_zeros() {
  if (pending_zeros_ > 0) add_entry(std::exchange(pending_zeros_, 0), Digest{});
}

}  // namespace tonnage::chunk
