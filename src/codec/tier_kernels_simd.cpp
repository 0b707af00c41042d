#include "codec/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/tier_kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codec/byte_moves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tonnage::codec::HWY_NAMESPACE {

// Selects the members of a group that exist, when `remaining` symbols are left.
HWY_INLINE std::uint64_t present(std::size_t remaining) {
  return remaining >= tier_group ? ~0ULL : (1ULL << remaining) - 1;
}

template <std::size_t Bits>
std::size_t encode_groups(const Table code_of, std::uint8_t window_start, Bytes symbols, std::uint8_t* codes,
                          std::uint8_t* const escaped) {
  const Symbols d;
  const auto last_place = hn::Set(d, tier_window - 1);
  std::uint8_t* next_escaped = escaped;
  for (std::size_t group = 0; group < symbols.size(); group += tier_group) {
    const std::uint8_t* members = symbols.data() + group;
    std::array<std::uint64_t, Bits> words{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < tier_group; i += hn::Lanes(d)) {
      const auto place = hn::Sub(hn::LoadU(d, members + i), hn::Set(d, window_start));
      const auto clamped = hn::Min(place, last_place);
      const auto code = hn::IfThenElseZero(hn::Eq(place, clamped), look_up(code_of, clamped));
#pragma GCC unroll 4
      for (std::size_t bit = 0; bit < Bits; ++bit)
        words[bit] |= bits_of(hn::TestBit(code, hn::Set(d, 1 << bit))) << i;
    }
    const std::uint64_t existing = present(symbols.size() - group);
    std::uint64_t escapes = existing;
#pragma GCC unroll 4
    for (const std::uint64_t word : words) {
      store_unaligned(word & existing, codes);
      codes += sizeof word;
      escapes &= ~word;
    }
    next_escaped += compress_64(members, escapes, next_escaped);
  }
  return next_escaped - escaped;
}

// Puts the escaped symbols in their places and zeros in the others.
template <std::size_t Bits>
bool place_escaped(const std::uint8_t* codes, Bytes escaped, MutableBytes symbols) {
  std::size_t used = 0;
  for (std::size_t group = 0; group < symbols.size() && used <= escaped.size(); group += tier_group) {
    std::uint64_t escapes = present(symbols.size() - group);
#pragma GCC unroll 4
    for (std::size_t bit = 0; bit < Bits; ++bit, codes += sizeof escapes)
      escapes &= ~load_unaligned<std::uint64_t>(codes);
    used += expand_64(escaped.data() + used, escapes, symbols.data() + group);
  }
  return used == escaped.size();
}

// This is a separate pass, because a vector load straight after the narrow stores above would stall on them.
template <std::size_t Bits>
void add_coded(const Table symbol_of, const std::uint8_t* codes, MutableBytes symbols) {
  const Symbols d;
  for (std::size_t group = 0; group < symbols.size(); group += tier_group, codes += Bits * 8) {
    std::uint8_t* members = symbols.data() + group;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < tier_group; i += hn::Lanes(d)) {
      auto code = hn::Zero(d);
#pragma GCC unroll 4
      for (std::size_t bit = 0; bit < Bits; ++bit) {
        const auto is_set = mask_of(load_unaligned<std::uint64_t>(codes + bit * 8) >> i);
        code = hn::Or(code, hn::IfThenElseZero(is_set, hn::Set(d, 1 << bit)));
      }
      hn::StoreU(hn::Or(hn::LoadU(d, members + i), look_up(symbol_of, code)), d, members + i);
    }
  }
}

template <std::size_t Bits>
bool decode_groups(const Tier& tier, const std::uint8_t* codes, Bytes escaped, MutableBytes symbols) {
  if (!place_escaped<Bits>(codes, escaped, symbols)) return false;
  add_coded<Bits>(tier.symbols, codes, symbols);
  return true;
}

std::size_t encode_tier(const Tier& tier, std::uint8_t window_start, Bytes symbols, std::uint8_t* codes,
                        std::uint8_t* escaped) {
  Table code_of{};
  for (std::size_t code = 1; code <= tier.symbol_count(); ++code)
    code_of[tier.symbols[code] - window_start] = code;
  constexpr std::array by_bits = {encode_groups<1>, encode_groups<2>, encode_groups<3>, encode_groups<4>};
  return by_bits[tier.bits - 1](code_of, window_start, symbols, codes, escaped);
}

bool decode_tier(const Tier& tier, const std::uint8_t* codes, Bytes escaped, MutableBytes symbols) {
  constexpr std::array by_bits = {decode_groups<1>, decode_groups<2>, decode_groups<3>, decode_groups<4>};
  return by_bits[tier.bits - 1](tier, codes, escaped, symbols);
}

}  // namespace tonnage::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tonnage::codec {

HWY_EXPORT(encode_tier);
HWY_EXPORT(decode_tier);

std::size_t encode_tier(const Tier& tier, std::uint8_t window_start, Bytes symbols, std::uint8_t* codes,
                        std::uint8_t* escaped) {
  return HWY_DYNAMIC_DISPATCH(encode_tier)(tier, window_start, symbols, codes, escaped);
}

bool decode_tier(const Tier& tier, const std::uint8_t* codes, Bytes escaped, MutableBytes symbols) {
  return HWY_DYNAMIC_DISPATCH(decode_tier)(tier, codes, escaped, symbols);
}

}  // namespace tonnage::codec
#endif
