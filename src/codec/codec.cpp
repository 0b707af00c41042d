#include "codec/codec.hpp"

#include "base/text.hpp"
#include "codec/planes.hpp"
#include "codec/zstd.hpp"

namespace tonnage::codec {
namespace {

enum class ChunkCoding : std::uint8_t { raw = 0, zstd = 1, planes = 2, later = 3 };

// A later version's coding starts with this mark and its name. Damage could turn one coding's number into
// another, and could not write the mark.
constexpr std::string_view later_coding_mark = "TNGX";

void require_codable(std::size_t plain_size) {
  if (plain_size == 0 || plain_size > max_plain_size) {
    throw Error(ErrorKind::damaged, "a chunk cannot hold {} bytes", plain_size);
  }
}

}  // namespace

std::size_t encode(Bytes plain, MutableBytes out) {
  require_codable(plain.size());
  thread_local const Scratch planes_memory;
  thread_local const Scratch zstd_memory;
  ChunkCoding coding = ChunkCoding::raw;
  Bytes best = plain;
  const auto consider = [&](ChunkCoding candidate, Bytes encoded) {
    if (encoded.size() < best.size()) std::tie(coding, best) = std::pair(candidate, encoded);
  };

  const CodingChoice choice = choose_codings(plain);
  if (choice.try_planes) {
    // Given room for the worst case, the likely winner is written in its final place.
    Output planes(out.size() > max_planes_size(plain.size()) ? out.subspan(1) : planes_memory.bytes());
    encode_planes(plain, choice.layout, planes);
    consider(ChunkCoding::planes, planes.written());
  }
  if (choice.try_zstd) {
    const auto size = zstd_compress(plain, zstd_memory.bytes(), ZstdMode::matches);
    if (size) consider(ChunkCoding::zstd, zstd_memory.bytes().first(*size));
  }
  out[0] = static_cast<std::uint8_t>(coding);
  if (best.data() != &out[1]) std::memcpy(&out[1], best.data(), best.size());
  return 1 + best.size();
}

void decode(Bytes encoded, MutableBytes plain) {
  require_codable(plain.size());
  BinaryReader in(encoded);
  switch (in.number<ChunkCoding>()) {
    case ChunkCoding::raw: std::memcpy(plain.data(), in.bytes(plain.size()).data(), plain.size()); return;
    case ChunkCoding::zstd: return zstd_decompress(in.rest(), plain);
    case ChunkCoding::planes: return decode_planes(in, plain);
    case ChunkCoding::later:
      if (text_of(in.bytes(later_coding_mark.size())) == later_coding_mark)
        throw needs_upgrade("a chunk has the coding " + quote(in.text().substr(0, 64)));
  }
  throw Error(ErrorKind::damaged, "a chunk has an unknown coding");
}

}  // namespace tonnage::codec
