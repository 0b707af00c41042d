// Byte lookups and moves that Debian's Highway lacks, or has only in a slow form. Compiled once for each
// instruction set, hence Highway's toggling guard.
#if defined(TONNAGE_BYTE_MOVES) == defined(HWY_TARGET_TOGGLE)
#ifdef TONNAGE_BYTE_MOVES
#undef TONNAGE_BYTE_MOVES
#else
#define TONNAGE_BYTE_MOVES
#endif

#include <array>

#include <hwy/highway.h>

#include "base/bytes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tonnage::codec::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Symbols = hn::CappedTag<std::uint8_t, 64>;
using Table = std::array<std::uint8_t, 16>;

HWY_INLINE std::uint64_t bits_of(hn::Mask<Symbols> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(Symbols(), mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

HWY_INLINE hn::Mask<Symbols> mask_of(std::uint64_t bits) {
  return hn::LoadMaskBits(Symbols(), reinterpret_cast<const std::uint8_t*>(&bits));
}

// For each 8-bit mask, this gives the input byte that each of eight outputs takes. 0x80 gives a zero.
using Shuffles = std::array<std::array<std::uint8_t, 8>, 256>;

consteval Shuffles make_shuffles(bool expanding) {
  Shuffles shuffles{};
  for (std::size_t mask = 0; mask < shuffles.size(); ++mask) {
    shuffles[mask].fill(0x80);
    for (std::uint8_t place = 0, packed = 0; place < 8; ++place) {
      if ((mask >> place & 1) == 0) continue;
      shuffles[mask][expanding ? place : packed] = expanding ? packed : place;
      ++packed;
    }
  }
  return shuffles;
}

inline constexpr Shuffles compress_shuffles = make_shuffles(false);
inline constexpr Shuffles expand_shuffles = make_shuffles(true);

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE hn::Vec<Symbols> look_up(const Table& table, hn::Vec<Symbols> index) {
  return hn::Set(Symbols(), table[hn::GetLane(index)]);
}

HWY_INLINE void shuffle_8(const std::uint8_t* from, const std::uint8_t* order, std::uint8_t* to) {
  const auto bytes = load_unaligned<std::uint64_t>(from);
  for (int i = 0; i < 8; ++i) to[i] = order[i] < 8 ? bytes >> 8 * order[i] : 0;
}

#else

HWY_INLINE hn::Vec<Symbols> look_up(const Table& table, hn::Vec<Symbols> index) {
  return hn::TableLookupBytes(hn::LoadDup128(Symbols(), table.data()), index);
}

HWY_INLINE void shuffle_8(const std::uint8_t* from, const std::uint8_t* order, std::uint8_t* to) {
  const hn::FixedTag<std::uint8_t, 8> d;
  hn::StoreU(hn::TableLookupBytesOr0(hn::LoadU(d, from), hn::LoadU(d, order)), d, to);
}

#endif

// Packs those of 64 bytes that `mask` selects at the start of `to`, and returns how many. Writes up to
// 8 bytes past them. `to` may trail `from` in one buffer.
HWY_INLINE std::size_t compress_64(const std::uint8_t* from, std::uint64_t mask, std::uint8_t* to) {
  std::size_t count = 0;
#pragma GCC unroll 8
  for (int i = 0; i < 64; i += 8) {
    const std::uint64_t eight = mask >> i & 0xff;
    shuffle_8(from + i, compress_shuffles[eight].data(), to + count);
    count += hwy::PopCount(eight);
  }
  return count;
}

// Reverses compress_64, with zeros where `mask` is clear. Reads up to 8 bytes past those that it counts.
HWY_INLINE std::size_t expand_64(const std::uint8_t* from, std::uint64_t mask, std::uint8_t* to) {
  std::size_t count = 0;
#pragma GCC unroll 8
  for (int i = 0; i < 64; i += 8) {
    const std::uint64_t eight = mask >> i & 0xff;
    shuffle_8(from + count, expand_shuffles[eight].data(), to + i);
    count += hwy::PopCount(eight);
  }
  return count;
}

}  // namespace tonnage::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
