// 256-bit BLAKE3.
#pragma once

#include <array>
#include <compare>
#include <string>

#include <blake3.h>

#include "base/bytes.hpp"

namespace tonnage::chunk {

struct Digest {
  std::array<std::uint8_t, BLAKE3_OUT_LEN> bytes{};

  [[nodiscard]] std::string hex() const { return tonnage::hex(bytes); }
  auto operator<=>(const Digest&) const = default;
};

struct DigestHash {
  std::size_t operator()(const Digest& digest) const noexcept {
    return load_unaligned<std::size_t>(digest.bytes.data());
  }
};

Digest digest_of(Bytes bytes);

// A chunk of zeros is not hashed, and has the digest `Digest{}`.
inline Digest digest_of_chunk(Bytes bytes) {
  return bytes[0] == 0 && is_constant(bytes) ? Digest{} : digest_of(bytes);
}

// A file's digest, derived from its chunks' so that no byte is hashed twice. It does not depend on how
// a run of zeros was divided.
class FileDigest {
public:
  FileDigest();
  // Takes the chunks in order.
  void add(std::uint64_t size, const Digest& digest);
  [[nodiscard]] Digest finish();

private:
  void add_entry(std::uint64_t size, const Digest& digest);
  void flush_zeros();

  blake3_hasher hasher_;
  std::uint64_t pending_zeros_ = 0;
};

}  // namespace tonnage::chunk
