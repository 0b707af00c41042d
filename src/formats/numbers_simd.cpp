#include <cmath>

#include "formats/numbers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/numbers_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tonnage::formats::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using OneDouble = hn::CappedTag<double, 1>;

// Loads as many elements as `D` has lanes.
template <typename Element, typename D>
HWY_INLINE auto load_elements(D /*d*/, const std::uint8_t* from, std::size_t index) {
  return hn::LoadU(hn::Rebind<Element, D>(), reinterpret_cast<const Element*>(from) + index);
}

// Highway's own conversion loses infinities and NaNs where the CPU has no instruction for it.
template <typename D>
HWY_INLINE auto floats_from_halves(D /*d*/, hn::Vec<hn::Rebind<std::uint32_t, D>> halves) {
  const hn::Rebind<std::uint32_t, D> words;
  const hn::Rebind<float, D> floats;
  const auto sign = hn::ShiftLeft<16>(hn::And(halves, hn::Set(words, 0x8000)));
  const auto magnitude = hn::BitCast(floats, hn::ShiftLeft<13>(hn::And(halves, hn::Set(words, 0x7fff))));
  const auto scaled = hn::Mul(magnitude, hn::Set(floats, 0x1p112F));  // corrects the exponent's bias
  const auto special = hn::IfThenElseZero(hn::Ge(scaled, hn::Set(floats, 0x1p16F)),
                                          hn::BitCast(floats, hn::Set(words, 0x7f800000)));
  return hn::Or(hn::Or(scaled, special), hn::BitCast(floats, sign));
}

template <Narrow type, typename D>
HWY_INLINE hn::Vec<D> load_widened(D d, const std::uint8_t* from, std::size_t index) {
  if constexpr (type == Narrow::f32) {
    return hn::PromoteTo(d, load_elements<float>(d, from, index));
  } else if constexpr (type == Narrow::i8 || type == Narrow::u8) {
    using Byte = std::conditional_t<type == Narrow::i8, std::int8_t, std::uint8_t>;
    return hn::PromoteTo(d,
                         hn::PromoteTo(hn::Rebind<std::int32_t, D>(), load_elements<Byte>(d, from, index)));
  } else {
    const auto halves =
        hn::PromoteTo(hn::Rebind<std::uint32_t, D>(), load_elements<std::uint16_t>(d, from, index));
    if constexpr (type == Narrow::f16) return hn::PromoteTo(d, floats_from_halves(d, halves));
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<float, D>(), hn::ShiftLeft<16>(halves)));
  }
}

template <Narrow type>
void widen_as(const std::uint8_t* from, std::span<double> into) {
  const Doubles d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= into.size(); i += hn::Lanes(d))
    hn::StoreU(load_widened<type>(d, from, i), d, &into[i]);
  for (; i < into.size(); ++i) into[i] = hn::GetLane(load_widened<type>(OneDouble(), from, i));
}

void widen(Narrow type, const std::uint8_t* from, std::span<double> into) {
  switch (type) {
    case Narrow::f32: return widen_as<Narrow::f32>(from, into);
    case Narrow::f16: return widen_as<Narrow::f16>(from, into);
    case Narrow::bf16: return widen_as<Narrow::bf16>(from, into);
    case Narrow::i8: return widen_as<Narrow::i8>(from, into);
    case Narrow::u8: return widen_as<Narrow::u8>(from, into);
  }
}

template <typename D>
HWY_INLINE hn::Vec<D> load_parameter(D d, std::span<const double> parameter, std::size_t index) {
  return parameter.size() == 1 ? hn::Set(d, parameter[0]) : hn::LoadU(d, &parameter[index]);
}

template <typename D>
HWY_INLINE void dequantize_at(D d, std::size_t i, std::span<double> values,
                              std::span<const double> zero_points, std::span<const double> scales) {
  const auto centred = hn::Sub(hn::LoadU(d, &values[i]), load_parameter(d, zero_points, i));
  hn::StoreU(hn::Mul(centred, load_parameter(d, scales, i)), d, &values[i]);
}

void dequantize(std::span<double> values, std::span<const double> zero_points,
                std::span<const double> scales) {
  const Doubles d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d))
    dequantize_at(d, i, values, zero_points, scales);
  for (; i < values.size(); ++i) dequantize_at(OneDouble(), i, values, zero_points, scales);
}

HWY_NOINLINE ErrorSums sum_one_by_one(std::span<const double> old, std::span<const double> fresh) {
  ErrorSums sums;
  for (std::size_t i = 0; i < old.size(); ++i) {
    const double a = old[i];
    const double b = fresh[i];
    if (std::isfinite(a) && std::isfinite(b)) {
      sums += {1, std::abs(b - a), (b - a) * (b - a), a * a, b * b, a * b};
    } else {
      sums += {.old_nans = std::isnan(a),
               .old_infinities = std::isinf(a),
               .nans = std::isnan(b),
               .infinities = std::isinf(b),
               .nonfinite_mismatches = a != b && !(std::isnan(a) && std::isnan(b))};
    }
  }
  return sums;
}

ErrorSums sum_errors(std::span<const double> old, std::span<const double> fresh) {
  const Doubles d;
  const std::size_t lanes = hn::Lanes(d);
  auto max_error = hn::Zero(d);
  auto error_squares = hn::Zero(d);
  auto old_squares = hn::Zero(d);
  auto new_squares = hn::Zero(d);
  auto products = hn::Zero(d);
  std::size_t i = 0;
  for (; i + lanes <= old.size(); i += lanes) {
    const auto a = hn::LoadU(d, &old[i]);
    const auto b = hn::LoadU(d, &fresh[i]);
    const auto error = hn::Sub(b, a);
    max_error = hn::Max(max_error, hn::Abs(error));
    error_squares = hn::MulAdd(error, error, error_squares);
    old_squares = hn::MulAdd(a, a, old_squares);
    new_squares = hn::MulAdd(b, b, new_squares);
    products = hn::MulAdd(a, b, products);
  }
  ErrorSums sums{i,
                 hn::GetLane(hn::MaxOfLanes(d, max_error)),
                 hn::GetLane(hn::SumOfLanes(d, error_squares)),
                 hn::GetLane(hn::SumOfLanes(d, old_squares)),
                 hn::GetLane(hn::SumOfLanes(d, new_squares)),
                 hn::GetLane(hn::SumOfLanes(d, products))};
  // A NaN or an infinity on either side spoils the sum, so the loop need not look for them.
  if (!std::isfinite(sums.error_squares)) return sum_one_by_one(old, fresh);
  if (i < old.size()) sums += sum_one_by_one(old.subspan(i), fresh.subspan(i));
  return sums;
}

}  // namespace tonnage::formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tonnage::formats {

HWY_EXPORT(widen);
HWY_EXPORT(dequantize);
HWY_EXPORT(sum_errors);

void widen(Narrow type, const std::uint8_t* from, std::span<double> into) {
  HWY_DYNAMIC_DISPATCH(widen)(type, from, into);
}

void dequantize(std::span<double> values, std::span<const double> zero_points,
                std::span<const double> scales) {
  HWY_DYNAMIC_DISPATCH(dequantize)(values, zero_points, scales);
}

ErrorSums sum_errors(std::span<const double> old, std::span<const double> fresh) {
  return HWY_DYNAMIC_DISPATCH(sum_errors)(old, fresh);
}

}  // namespace tonnage::formats
#endif
