#include "codec/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/transpose_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tonnage::codec::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Whole = hn::ScalableTag<std::uint8_t>;
using Single = hn::CappedTag<std::uint8_t, 1>;

// These two each give one byte of a 16-bit value that is rotated by one bit.
template <typename V>
HWY_INLINE V rotated_left(V byte, V other_byte) {
  return hn::Or(hn::Add(byte, byte), hn::ShiftRight<7>(other_byte));
}

template <typename V>
HWY_INLINE V rotated_right(V byte, V other_byte) {
  return hn::Or(hn::ShiftRight<1>(byte), hn::ShiftLeft<7>(other_byte));
}

// This and join_from work on whole vectors from element `i` on, and return where they stopped.
template <std::size_t Width, typename D>
HWY_INLINE std::size_t split_from(std::size_t i, D d, const std::uint8_t* elements,
                                  const MutablePlanes planes) {
  for (; i + hn::Lanes(d) <= planes.count; i += hn::Lanes(d)) {
    hn::Vec<D> low;
    hn::Vec<D> high;
    if constexpr (Width == 2) {
      hn::LoadInterleaved2(d, elements + i * Width, low, high);
    } else {
      hn::Vec<D> first;
      hn::Vec<D> second;
      hn::LoadInterleaved4(d, elements + i * Width, first, second, low, high);
      hn::StoreU(first, d, planes.data[0] + i);
      hn::StoreU(second, d, planes.data[1] + i);
    }
    hn::StoreU(rotated_left(low, high), d, planes.data[Width - 2] + i);
    hn::StoreU(rotated_left(high, low), d, planes.data[Width - 1] + i);
  }
  return i;
}

template <std::size_t Width, typename D>
HWY_INLINE std::size_t join_from(std::size_t i, D d, const Planes planes, std::uint8_t* elements) {
  for (; i + hn::Lanes(d) <= planes.count; i += hn::Lanes(d)) {
    const auto mantissa = hn::LoadU(d, planes.data[Width - 2] + i);
    const auto exponent = hn::LoadU(d, planes.data[Width - 1] + i);
    const auto low = rotated_right(mantissa, exponent);
    const auto high = rotated_right(exponent, mantissa);
    if constexpr (Width == 2) {
      hn::StoreInterleaved2(low, high, d, elements + i * Width);
    } else {
      hn::StoreInterleaved4(hn::LoadU(d, planes.data[0] + i), hn::LoadU(d, planes.data[1] + i), low, high, d,
                            elements + i * Width);
    }
  }
  return i;
}

void split_elements(const std::uint8_t* elements, const MutablePlanes& planes) {
  if (planes.width == 2) {
    split_from<2>(split_from<2>(0, Whole(), elements, planes), Single(), elements, planes);
  } else {
    split_from<4>(split_from<4>(0, Whole(), elements, planes), Single(), elements, planes);
  }
}

void join_elements(const Planes& planes, std::uint8_t* elements) {
  if (planes.width == 2) {
    join_from<2>(join_from<2>(0, Whole(), planes, elements), Single(), planes, elements);
  } else {
    join_from<4>(join_from<4>(0, Whole(), planes, elements), Single(), planes, elements);
  }
}

}  // namespace tonnage::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tonnage::codec {

HWY_EXPORT(split_elements);
HWY_EXPORT(join_elements);

void split_elements(const std::uint8_t* elements, const MutablePlanes& planes) {
  HWY_DYNAMIC_DISPATCH(split_elements)(elements, planes);
}

void join_elements(const Planes& planes, std::uint8_t* elements) {
  HWY_DYNAMIC_DISPATCH(join_elements)(planes, elements);
}

}  // namespace tonnage::codec
#endif
