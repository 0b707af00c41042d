#include "formats/value_comparison.hpp"

#include <array>
#include <cmath>

namespace tonnage::formats {
namespace {

// This many values of both sides fit in a core's first cache.
constexpr std::uint64_t batch_size = 1024;

bool is_column_major(const Tensor& tensor) {
  return tensor.shape.size() == 2 && tensor.strides == std::vector<std::int64_t>{1, tensor.shape[0]};
}

// Returns the number of elements that lie side by side in a matrix.
std::uint64_t stored_row_size(const Tensor& matrix) {
  return matrix.shape[is_column_major(matrix) ? 0 : 1];
}

// Returns whether one tensor is stored as the transpose of the other. Throws Malformed unless their elements
// correspond in that way or one by one.
bool lie_transposed(const Tensor& old, const Tensor& fresh) {
  const bool is_turned = old.shape.size() == 2 && old.orientation != fresh.orientation &&
                         old.orientation != Orientation::unknown && fresh.orientation != Orientation::unknown;
  if (fresh.shape != (is_turned ? std::vector{old.shape[1], old.shape[0]} : old.shape))
    throw Malformed("the shapes differ");
  if (old.strides == fresh.strides && !is_turned) return false;
  for (const Tensor* tensor : {&old, &fresh}) {
    if (!tensor->strides.empty() && !is_column_major(*tensor)) throw Malformed("the strides differ");
  }
  return is_turned != (is_column_major(old) != is_column_major(fresh));
}

// The smaller side of a transposed comparison is held a band of rows at a time.
bool holds_old(const Tensor& old, const Tensor& fresh) {
  return old.size < fresh.size;
}

// Sums the errors of large integers, whose rounded values may be equal although they are not.
ErrorSums sum_exact_errors(std::span<const double> old, std::span<const double> fresh,
                           std::span<const double> old_remainders, std::span<const double> new_remainders) {
  ErrorSums sums = sum_errors(old, fresh);
  sums.max_error = sums.error_squares = 0;
  for (std::size_t i = 0; i < old.size(); ++i) {
    const double error = (fresh[i] - old[i]) + (new_remainders[i] - old_remainders[i]);
    sums.max_error = std::max(sums.max_error, std::abs(error));
    sums.error_squares += error * error;
  }
  return sums;
}

struct Tile {
  static constexpr std::uint64_t max_side = 64;

  std::uint64_t row;
  std::uint64_t height;
  std::uint64_t column;
  std::uint64_t width;
};

using Decode = void (ValueReader::*)(std::uint64_t, std::span<double>) const;

// Decodes a tile of `held`, and the same elements of its transpose in the same order. `into` has room for
// both.
std::pair<std::span<double>, std::span<double>> decode_tile(const ValueReader& held,
                                                            const ValueReader& streamed,
                                                            std::uint64_t columns, const Tile& tile,
                                                            Decode decode, std::span<double> into) {
  const auto [row, height, column, width] = tile;
  const std::uint64_t rows = held.count() / columns;
  const std::span<double> of_held = into.first(height * width);
  const std::span<double> of_streamed = into.subspan(height * width, height * width);
  for (std::uint64_t i = 0; i < height; ++i)
    (held.*decode)((row + i) * columns + column, of_held.subspan(i * width, width));
  std::array<double, Tile::max_side> line{};
  for (std::uint64_t j = 0; j < width; ++j) {
    (streamed.*decode)((column + j) * rows + row, {line.data(), height});
    for (std::uint64_t i = 0; i < height; ++i) of_streamed[i * width + j] = line[i];
  }
  return {of_held, of_streamed};
}

}  // namespace

ValueComparison::ValueComparison(const Tensor& old, const Tensor& fresh, std::uint64_t window_size)
    : old_(old), fresh_(fresh) {
  const ValueReader old_values(old);
  const ValueReader new_values(fresh);
  is_transposed_ = lie_transposed(old, fresh);
  is_unscaled_ = old_values.is_unscaled() || new_values.is_unscaled();
  const auto is_index = [](const Tensor& one) { return one.dtype == "i32" || one.dtype == "i64"; };
  const bool are_alike = old_values.is_unscaled() == new_values.is_unscaled() &&
                         (old.dtype == fresh.dtype || (is_index(old) && is_index(fresh)));
  if (is_unscaled_ && !are_alike)
    throw Malformed("the file gives no scales for its {}", (old_values.is_unscaled() ? old : fresh).dtype);
  has_remainders_ = old_values.has_remainders() || new_values.has_remainders();
  count_ = new_values.count();
  const auto width_of = [&](std::uint64_t size) {
    return std::max<std::uint64_t>(1, size / std::max<std::uint64_t>(count_, 1));
  };
  window_ = std::max<std::uint64_t>(1, window_size / width_of(std::max(old.size, fresh.size)));
  part_size_ = std::max(window_, 2 * mib / window_ * window_);
  if (!is_transposed_ || count_ == 0) return;
  const Tensor& held = holds_old(old, fresh) ? old : fresh;
  const std::uint64_t row = stored_row_size(held);
  part_size_ = std::max<std::uint64_t>(1, 32 * mib / width_of(held.size) / row) * row;
}

ErrorSums ValueComparison::compare_part(std::uint64_t part, const ByteSource& old, const ByteSource& fresh,
                                        bool fresh_first) const {
  const std::uint64_t end = std::min(count_, (part + 1) * part_size_);
  if (is_transposed_) return compare_band(part * part_size_, end - part * part_size_, old, fresh);
  ValueReader old_values(old_);
  ValueReader new_values(fresh_);
  alignas(64) std::array<double, batch_size> old_batch;
  alignas(64) std::array<double, batch_size> new_batch;
  std::vector<double> old_remainders(has_remainders_ ? batch_size : 0);
  std::vector<double> new_remainders(old_remainders.size());
  ErrorSums sums;
  for (std::uint64_t first = part * part_size_; first < end; first += window_) {
    const std::uint64_t count = std::min(window_, end - first);
    if (fresh_first) new_values.load(first, count, fresh);
    old_values.load(first, count, old);
    if (!fresh_first) new_values.load(first, count, fresh);
    for (std::uint64_t done = 0; done < count; done += batch_size) {
      const std::size_t size = std::min(batch_size, count - done);
      old_values.decode(first + done, {old_batch.data(), size});
      new_values.decode(first + done, {new_batch.data(), size});
      if (has_remainders_) {
        old_values.decode_remainders(first + done, {old_remainders.data(), size});
        new_values.decode_remainders(first + done, {new_remainders.data(), size});
        sums += sum_exact_errors({old_batch.data(), size}, {new_batch.data(), size}, old_remainders,
                                 new_remainders);
      } else {
        sums += sum_errors({old_batch.data(), size}, {new_batch.data(), size});
      }
    }
  }
  return sums;
}

// Holds some rows of one matrix, and streams the other past them. They meet in square tiles.
ErrorSums ValueComparison::compare_band(std::uint64_t first, std::uint64_t count, const ByteSource& old,
                                        const ByteSource& fresh) const {
  constexpr std::uint64_t side = Tile::max_side;
  const bool is_old_held = holds_old(old_, fresh_);
  ValueReader held(is_old_held ? old_ : fresh_);
  ValueReader streamed(is_old_held ? fresh_ : old_);
  const std::uint64_t columns = stored_row_size(is_old_held ? old_ : fresh_);
  const std::uint64_t rows = count_ / columns;
  const std::uint64_t end_row = (first + count) / columns;
  const std::uint64_t step = std::max<std::uint64_t>(1, std::max(window_, mib) / rows);
  held.load(first, count, is_old_held ? old : fresh);

  std::vector<double> values(2 * side * side);
  std::vector<double> remainders(values.size());
  const auto compare_tile = [&](const Tile& tile) {
    const auto decode = [&](Decode how, std::span<double> into) {
      const auto [of_held, of_streamed] = decode_tile(held, streamed, columns, tile, how, into);
      return is_old_held ? std::pair(of_held, of_streamed) : std::pair(of_streamed, of_held);
    };
    const auto [old_tile, new_tile] = decode(&ValueReader::decode, values);
    if (!has_remainders_) return sum_errors(old_tile, new_tile);
    const auto [old_remainders, new_remainders] = decode(&ValueReader::decode_remainders, remainders);
    return sum_exact_errors(old_tile, new_tile, old_remainders, new_remainders);
  };
  ErrorSums sums;
  for (std::uint64_t start = 0; start < columns; start += step) {
    const std::uint64_t end = std::min(columns, start + step);
    streamed.load(start * rows, (end - start) * rows, is_old_held ? fresh : old);
    for (std::uint64_t column = start; column < end; column += side) {
      for (std::uint64_t row = first / columns; row < end_row; row += side)
        sums += compare_tile({row, std::min(side, end_row - row), column, std::min(side, end - column)});
    }
  }
  return sums;
}

}  // namespace tonnage::formats
