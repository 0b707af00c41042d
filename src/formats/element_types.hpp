// The dtypes whose elements tonnage can turn into numbers. Internal to this folder.
#pragma once

#include <span>
#include <string_view>

#include "base/bytes.hpp"

namespace tonnage::formats {

// A type stores its elements in blocks, which for most types hold one.
struct ElementType {
  std::string_view name;
  std::uint32_t block_elements;
  std::uint32_t block_bytes;
  bool needs_scales;  // to stand for a weight, rather than for a count or an index
  // Converts the elements from number `first` on, counting from the start of `blocks`.
  void (*decode)(const std::uint8_t* blocks, std::uint64_t first, std::span<double> into);
  // Gives what `decode` rounds off. It is null for the types that a double holds exactly.
  void (*decode_remainders)(const std::uint8_t* blocks, std::uint64_t first,
                            std::span<double> into) = nullptr;

  [[nodiscard]] std::uint64_t bytes_for(std::uint64_t elements) const {
    return (elements + block_elements - 1) / block_elements * block_bytes;
  }
};

// Returns null for any other dtype.
const ElementType* find_element_type(std::string_view dtype);

}  // namespace tonnage::formats
