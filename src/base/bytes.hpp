// Views of raw bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace tonnage {

static_assert(std::endian::native == std::endian::little, "stored integers and kernels are little-endian");

using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline MutableBytes mutable_bytes_of(std::string& text) {
  return {reinterpret_cast<std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename Integer>
Integer load_unaligned(const std::uint8_t* from) {
  Integer value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename Integer>
void store_unaligned(Integer value, std::uint8_t* to) {
  std::memcpy(to, &value, sizeof value);
}

// Returns whether all bytes are equal. It uses memcmp, which the C library vectorises.
inline bool is_constant(Bytes bytes) {
  return bytes.empty() || std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

// Formats `bytes` as lower-case hexadecimal.
std::string hex(Bytes bytes);

// Returns `byte_count` bytes of system randomness, in hexadecimal.
std::string random_hex(std::size_t byte_count);

}  // namespace tonnage
