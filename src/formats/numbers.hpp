// The arithmetic of comparing tensors, on vectors. Everything is computed in double precision.
#pragma once

#include <algorithm>
#include <span>

#include "base/bytes.hpp"

namespace tonnage::formats {

// The types that vectors can widen.
enum class Narrow { f32, f16, bf16, i8, u8 };

// Converts as many elements as `into` holds. `from` need not be aligned.
void widen(Narrow type, const std::uint8_t* from, std::span<double> into);

// Replaces each value with (value - zero point) * scale. A span of one parameter applies to all the values.
void dequantize(std::span<double> values, std::span<const double> zero_points,
                std::span<const double> scales);

// The sums cover only the positions where both sides are finite.
struct ErrorSums {
  std::uint64_t count = 0;
  double max_error = 0;
  double error_squares = 0;
  double old_squares = 0;
  double new_squares = 0;
  double products = 0;
  std::uint64_t old_nans = 0;
  std::uint64_t old_infinities = 0;
  std::uint64_t nans = 0;
  std::uint64_t infinities = 0;
  std::uint64_t nonfinite_mismatches = 0;  // the other positions, unless both have NaN or the same infinity

  ErrorSums& operator+=(const ErrorSums& more) {
    count += more.count;
    max_error = std::max(max_error, more.max_error);
    error_squares += more.error_squares;
    old_squares += more.old_squares;
    new_squares += more.new_squares;
    products += more.products;
    old_nans += more.old_nans;
    old_infinities += more.old_infinities;
    nans += more.nans;
    infinities += more.infinities;
    nonfinite_mismatches += more.nonfinite_mismatches;
    return *this;
  }
};

// The spans have the same size.
ErrorSums sum_errors(std::span<const double> old, std::span<const double> fresh);

}  // namespace tonnage::formats
