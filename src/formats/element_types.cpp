#include "formats/element_types.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "formats/numbers.hpp"

namespace tonnage::formats {
namespace {

template <Narrow type, std::size_t width>
void decode_vectors(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into) {
  widen(type, blocks + first * width, into);
}

template <typename Number>
void decode_numbers(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into) {
  for (double& value : into)
    value = static_cast<double>(load_unaligned<Number>(blocks + first++ * sizeof(Number)));
}

template <typename Integer>
void decode_remainders(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  for (double& value : into) {
    const auto exact = load_unaligned<Integer>(blocks + first++ * sizeof(Integer));
    value = static_cast<double>(static_cast<long double>(exact) - static_cast<double>(exact));
  }
}

template <bool is_signed>
void decode_nibbles(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into) {
  for (double& value : into) {
    const int nibble = (blocks[first / 2] >> (first % 2 * 4)) & 15;
    value = is_signed ? (nibble ^ 8) - 8 : nibble;
    ++first;
  }
}

// E4M3 has no infinities, and spends only its two largest codes on NaN.
double float_e4m3(int byte) {
  const int exponent = (byte >> 3) & 15;
  const int fraction = byte & 7;
  if (exponent == 15 && fraction == 7) return NAN;
  const double size = exponent == 0 ? std::ldexp(fraction, -9) : std::ldexp(8 + fraction, exponent - 10);
  return byte >= 128 ? -size : size;
}

// E5M2 is the upper byte of an f16.
double float_e5m2(int byte) {
  const std::array<std::uint8_t, 2> half = {0, static_cast<std::uint8_t>(byte)};
  double value = 0;
  widen(Narrow::f16, half.data(), {&value, 1});
  return value;
}

template <double (*value_of)(int)>
void decode_by_table(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into) {
  static const auto values = [] {
    std::array<double, 256> all{};
    for (int byte = 0; byte < 256; ++byte) all[byte] = value_of(byte);
    return all;
  }();
  for (double& value : into) value = values[blocks[first++]];
}

// A GGUF block is an f16 scale and 32 integers. Q4_0 has the first 16 in the low halves of its bytes.
template <int bits>
void decode_gguf_blocks(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into) {
  constexpr std::uint64_t block_elements = 32;
  while (!into.empty()) {
    const std::uint8_t* block = blocks + first / block_elements * (2 + block_elements * bits / 8);
    double scale = 0;
    widen(Narrow::f16, block, {&scale, 1});
    const std::uint64_t start = first % block_elements;
    const std::uint64_t count = std::min<std::uint64_t>(into.size(), block_elements - start);
    for (std::uint64_t i = start; i < start + count; ++i) {
      const int integer =
          bits == 8 ? static_cast<std::int8_t>(block[2 + i]) : ((block[2 + i % 16] >> (i / 16 * 4)) & 15) - 8;
      into[i - start] = scale * integer;
    }
    first += count;
    into = into.subspan(count);
  }
}

constexpr auto element_types = std::to_array<ElementType>({
    {"f64", 1, 8, false, decode_numbers<double>},
    {"f32", 1, 4, false, decode_vectors<Narrow::f32, 4>},
    {"f16", 1, 2, false, decode_vectors<Narrow::f16, 2>},
    {"bf16", 1, 2, false, decode_vectors<Narrow::bf16, 2>},
    {"q8_0", 32, 34, false, decode_gguf_blocks<8>},
    {"q4_0", 32, 18, false, decode_gguf_blocks<4>},
    {"f8_e4m3", 1, 1, true, decode_by_table<float_e4m3>},
    {"f8_e5m2", 1, 1, true, decode_by_table<float_e5m2>},
    {"bool", 1, 1, true, decode_vectors<Narrow::u8, 1>},
    {"i4", 2, 1, true, decode_nibbles<true>},
    {"u4", 2, 1, true, decode_nibbles<false>},
    {"i8", 1, 1, true, decode_vectors<Narrow::i8, 1>},
    {"u8", 1, 1, true, decode_vectors<Narrow::u8, 1>},
    {"i16", 1, 2, true, decode_numbers<std::int16_t>},
    {"u16", 1, 2, true, decode_numbers<std::uint16_t>},
    {"i32", 1, 4, true, decode_numbers<std::int32_t>},
    {"u32", 1, 4, true, decode_numbers<std::uint32_t>},
    {"i64", 1, 8, true, decode_numbers<std::int64_t>, decode_remainders<std::int64_t>},
    {"u64", 1, 8, true, decode_numbers<std::uint64_t>, decode_remainders<std::uint64_t>},
});

}  // namespace

const ElementType* find_element_type(std::string_view dtype) {
  const auto* type = std::ranges::find(element_types, dtype, &ElementType::name);
  return type == element_types.end() ? nullptr : type;
}

}  // namespace tonnage::formats
