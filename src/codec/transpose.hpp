// Elements to byte planes and back. Internal to this folder.
//
// An element's top 16 bits are first rotated left by one. That moves the sign away, and leaves the whole
// exponent of a bf16 or fp32 in the last plane.
#pragma once

#include <array>

#include "base/bytes.hpp"

namespace tonnage::codec {

template <typename Byte>
struct BasicPlanes {
  std::size_t width;  // 2 or 4: how many planes there are
  std::size_t count;  // of elements, and so of bytes in each plane
  std::array<Byte*, 4> data;
};
using Planes = BasicPlanes<const std::uint8_t>;
using MutablePlanes = BasicPlanes<std::uint8_t>;

void split_elements(const std::uint8_t* elements, const MutablePlanes& planes);
void join_elements(const Planes& planes, std::uint8_t* elements);

}  // namespace tonnage::codec
