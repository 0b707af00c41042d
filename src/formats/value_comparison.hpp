// Compares the values of two tensors in bounded memory, in parts that threads can share.
#pragma once

#include "formats/numbers.hpp"
#include "formats/value_reader.hpp"

namespace tonnage::formats {

// Safe to call from many threads.
class ValueComparison {
public:
  // Each side is read about `window_size` bytes at a time. The tensors must outlive the comparison, and may
  // be the same one. Throws Malformed, with the reason, if their values cannot be compared.
  ValueComparison(const Tensor& old, const Tensor& fresh, std::uint64_t window_size);

  // Returns whether the elements are compared as they are stored, because neither file gives a scale.
  [[nodiscard]] bool is_unscaled() const { return is_unscaled_; }

  // A part of a transposed comparison holds tens of megabytes, and any other only a window of each side.
  [[nodiscard]] bool is_transposed() const { return is_transposed_; }

  [[nodiscard]] std::uint64_t part_count() const { return (count_ + part_size_ - 1) / part_size_; }

  // Reads each window of `old` before the same window of `fresh`, unless `fresh_first` is set. Throws
  // Malformed, or what a source throws.
  [[nodiscard]] ErrorSums compare_part(std::uint64_t part, const ByteSource& old, const ByteSource& fresh,
                                       bool fresh_first) const;

private:
  [[nodiscard]] ErrorSums compare_band(std::uint64_t first, std::uint64_t count, const ByteSource& old,
                                       const ByteSource& fresh) const;

  const Tensor& old_;
  const Tensor& fresh_;
  bool is_unscaled_;
  bool is_transposed_;
  bool has_remainders_;
  // These count elements.
  std::uint64_t count_;
  std::uint64_t window_;
  std::uint64_t part_size_;
};

}  // namespace tonnage::formats
