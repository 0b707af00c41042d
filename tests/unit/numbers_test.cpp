// The kernels of `diff --values` on each instruction set, and the dtypes that they read.
#include "formats/numbers.hpp"

#include <cmath>
#include <numeric>

#include "formats/value_comparison.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

// IEEE 754's definition, for a format with this many bits of exponent and of fraction.
double float_from_bits(int bits, int exponent_bits, int fraction_bits) {
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const int top = (1 << exponent_bits) - 1;
  const int exponent = (bits >> fraction_bits) & top;
  const double sign = bits >> (exponent_bits + fraction_bits) != 0 ? -1 : 1;
  if (exponent == top) return fraction == 0 ? sign * INFINITY : NAN;
  return sign * std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                           std::max(exponent, 1) - top / 2 - fraction_bits);
}

formats::ByteSource source_of(const Data& bytes) {
  return [&bytes](const formats::ByteRequest& request) {
    std::ranges::copy(Bytes(bytes).subspan(request.offset, request.into.size()), request.into.begin());
  };
}

std::vector<double> values_of(const formats::Tensor& tensor, const Data& bytes, std::uint64_t first = 0) {
  formats::ValueReader reader(tensor);
  std::vector<double> values(reader.count() - first);
  reader.load(first, values.size(), source_of(bytes));
  reader.decode(first, values);
  return values;
}

TEST(Numbers, EverySixteenBitFloatIsWidenedExactly) {
  std::vector<std::uint16_t> all(65536 + 3);
  std::iota(all.begin(), all.end(), 0);
  on_each_target([&] {
    for (const auto& [type, exponent_bits] :
         {std::pair(formats::Narrow::f16, 5), {formats::Narrow::bf16, 8}}) {
      std::vector<double> values(all.size());
      widen(type, reinterpret_cast<const std::uint8_t*>(all.data()), values);
      for (std::size_t i = 0; i < all.size(); ++i) {
        const double expected = float_from_bits(all[i], exponent_bits, 15 - exponent_bits);
        ASSERT_TRUE(std::isnan(expected) ? std::isnan(values[i]) : values[i] == expected) << all[i];
      }
    }
  });
}

TEST(Numbers, SumsLeaveOutWhatIsNotFinite) {
  on_each_target([] {
    std::vector<double> old(37, 2);
    std::vector<double> fresh(37, 3);
    fresh[36] = -2;
    const auto figures = [&] {
      const formats::ErrorSums sums = formats::sum_errors(old, fresh);
      return std::tuple(sums.count, sums.max_error, sums.error_squares, sums.products, sums.nans,
                        sums.infinities, sums.old_infinities);
    };
    EXPECT_EQ(figures(), std::tuple(37, 4, 52, 212, 0, 0, 0));
    fresh[1] = NAN;
    old[9] = fresh[9] = INFINITY;
    EXPECT_EQ(figures(), std::tuple(35, 4, 50, 200, 1, 1, 1));
  });
}

TEST(Numbers, WhatIsNotFiniteMustMatchInPlace) {
  on_each_target([] {
    constexpr double minus_infinity = -std::numeric_limits<double>::infinity();
    const std::vector<double> old = {NAN, INFINITY, INFINITY, NAN, 0, minus_infinity, NAN, 1, 1};
    const std::vector<double> fresh = {NAN, INFINITY, minus_infinity, 0, NAN, 0, INFINITY, 1, 2};
    EXPECT_EQ(formats::sum_errors(old, fresh).nonfinite_mismatches, 5);
  });
}

TEST(Numbers, LargeIntegersDifferExactlyInATransposedMatrix) {
  const formats::Tensor rows{"", "u64", {2, 2}, 0, 32};
  const formats::Tensor columns{"", "u64", {2, 2}, 0, 32, {1, 2}};
  const Data old(32, 0xff);
  Data fresh = old;
  fresh[8] -= 3;
  const formats::ValueComparison comparison(rows, columns, kib);
  EXPECT_EQ(comparison.compare_part(0, source_of(old), source_of(fresh), false).max_error, 3);
}

TEST(Numbers, EightBitFloatsReachTheirLimits) {
  using testing::ElementsAre;
  EXPECT_THAT(values_of({"", "f8_e4m3", {4}, 0, 4}, {0x01, 0x38, 0xfe, 0x7f}),
              ElementsAre(0x1p-9, 1, -448, testing::IsNan()));
  EXPECT_THAT(values_of({"", "f8_e5m2", {3}, 0, 3}, {0x01, 0x7b, 0xfc}),
              ElementsAre(0x1p-16, 57344, -INFINITY));
}

TEST(Numbers, PaddedRowsOfNibblesAreScaledFromAnyElementOn) {
  formats::Tensor tensor{"", "i4", {2, 3}, 0, 4};
  tensor.coding = formats::Coding::biased;
  tensor.bias = 8;
  tensor.padded_row = 4;
  tensor.quantization = std::make_shared<formats::Quantization>(
      formats::Quantization{{.array = formats::Tensor{"", "u8", {2}, 4, 2}}});
  on_each_target([&] {
    EXPECT_THAT(values_of(tensor, {0x90, 0x0f, 0x87, 0x0a, 2, 10}, 1),
                testing::ElementsAre(2, 14, -10, 0, 20));
  });
}

TEST(Numbers, AColumnMajorMatrixIsComparedByItsIndexes) {
  const formats::Tensor rows{"", "u8", {2, 3}, 0, 6};
  const formats::Tensor columns{"", "u8", {2, 3}, 0, 6, {1, 2}};
  const Data by_row = {1, 2, 3, 4, 5, 6};
  const Data by_column = {1, 4, 2, 5, 3, 9};
  const formats::ErrorSums sums = formats::ValueComparison(rows, columns, kib)
                                      .compare_part(0, source_of(by_row), source_of(by_column), false);
  EXPECT_EQ(std::pair(sums.count, sums.error_squares), std::pair(std::uint64_t{6}, 9.0));
}

}  // namespace
}  // namespace tonnage::test
