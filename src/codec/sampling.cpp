#include "codec/sampling.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace tonnage::codec {
namespace {

constexpr std::size_t word_size = 8;
constexpr std::size_t sampled_words = 256;
constexpr std::size_t smallest_sampled_chunk = 4 * kib;

// A lane is the bytes at one offset modulo 4.
constexpr std::size_t lane_count = 4;
using LaneSkews = std::array<double, lane_count>;

// A sample has one word from each equal stretch of the chunk, at a scattered place within it. A regular
// stride would see only some columns of a matrix, and miss repeats at most distances.
using Sample = std::array<const std::uint8_t*, sampled_words>;

Sample sample_words(Bytes chunk) {
  const std::size_t stretch = (chunk.size() / word_size - 1) / sampled_words;
  Sample sample;
  std::uint32_t scatter = 1;
  for (std::size_t i = 0; i < sampled_words; ++i) {
    scatter = scatter * 1664525 + 1013904223;
    sample[i] = &chunk[(i * stretch + (scatter * stretch >> 32)) * word_size];
    __builtin_prefetch(sample[i]);
  }
  return sample;
}

LaneSkews measure_lanes(const Sample& sample) {
  std::array<Histogram, lane_count> lanes;
  for (const std::uint8_t* word : sample) {
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      ++lanes[lane].counts[word[lane]];
      ++lanes[lane].counts[word[lane + lane_count]];
    }
  }
  LaneSkews skews;
  std::ranges::transform(lanes, skews.begin(), &Histogram::skew);
  return skews;
}

// A float's top byte is far more skewed than the mantissa byte before it.
std::optional<Layout> find_floats(const LaneSkews& skews) {
  constexpr double least_contrast = 2;
  LaneSkews contrast{};
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    if (skews[lane] < Histogram::constant) contrast[lane] = skews[lane] / skews[(lane + 3) % lane_count];
  }
  const std::size_t top = std::ranges::max_element(contrast) - contrast.begin();
  if (contrast[top] < least_contrast) return std::nullopt;
  const std::uint8_t width = contrast[(top + 2) % lane_count] > contrast[top] / 2 ? 2 : 4;
  return Layout{width, static_cast<std::uint8_t>((top + 1) % width)};
}

// Returns whether the sample has equal values, comparing the bytes under `mask` from `lead` into each word.
bool has_repeats(const Sample& sample, std::size_t lead, std::uint64_t mask) {
  constexpr int slot_bits = 10;
  std::array<std::uint32_t, 1 << slot_bits> seen{};
  int repeats = 0;
  for (const std::uint8_t* word : sample) {
    const std::uint64_t hash = (load_unaligned<std::uint64_t>(word + lead) & mask) * 0x9e3779b97f4a7c15;
    const auto tag = static_cast<std::uint32_t>(hash >> 22);
    repeats += std::exchange(seen[hash >> (64 - slot_bits)], tag) == tag ? 1 : 0;
  }
  return repeats >= 2;
}

}  // namespace

CodingChoice choose_codings(Bytes chunk) {
  if (chunk.size() < smallest_sampled_chunk) return {};
  const Sample sample = sample_words(chunk);
  const LaneSkews skews = measure_lanes(sample);
  if (const auto floats = find_floats(skews)) {
    // Dequantised weights repeat single 32-bit values. Narrower values repeat by chance, so compare 8 bytes.
    const bool full_precision = floats->width == 4 && skews[floats->lead] < 4 * Histogram::noise;
    const std::uint64_t mask = full_precision ? 0xffffffff : ~0ULL;
    return {.layout = *floats, .try_planes = true, .try_zstd = has_repeats(sample, floats->lead, mask)};
  }
  // Quantised weights are mildly skewed, and searching them for matches is wasted time. Text, code and
  // graphs are skewed far more.
  constexpr double most_quantised_skew = 8;
  const bool quantised = std::ranges::max(skews) < most_quantised_skew && !has_repeats(sample, 0, ~0ULL);
  return {.try_planes = quantised, .try_zstd = !quantised};
}

}  // namespace tonnage::codec
