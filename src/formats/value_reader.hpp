// The numbers that a tensor stands for, read a window at a time.
#pragma once

#include <functional>
#include <span>

#include "formats/input.hpp"
#include "formats/tensor.hpp"

namespace tonnage::formats {

struct ElementType;

struct ByteRequest {
  const std::string& file;  // named as in a Parameter
  std::uint64_t offset;
  MutableBytes into;
  // Whether `into` is the window of the tensor's own elements, which lasts until the next such request.
  bool is_window = false;
};

// Fills a request, or throws Malformed if the bytes are not there.
using ByteSource = std::function<void(const ByteRequest&)>;

// The elements of one array as they are stored, before any scale. They are numbered in the order of storage,
// without padding.
class ElementReader {
public:
  // `tensor` must outlive the reader. Throws Malformed, with the reason, if its elements cannot be read.
  ElementReader(const Tensor& tensor, std::string file);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] bool needs_scales() const;

  // Replaces the window, which must not be empty.
  void load(std::uint64_t first, std::uint64_t count, const ByteSource& source);

  // The elements must be inside the window.
  void decode(std::uint64_t first, std::span<double> into) const;

  // A double cannot hold every 64-bit integer. The remainders are what decode() rounds off.
  [[nodiscard]] bool has_remainders() const;
  void decode_remainders(std::uint64_t first, std::span<double> into) const;

private:
  [[nodiscard]] std::uint64_t with_padding(std::uint64_t index) const;
  void load_varints(const ByteSource& source);

  const Tensor& tensor_;
  const std::string file_;
  const ElementType* type_;
  std::uint64_t count_;
  std::uint64_t row_ = 0;           // the elements in a row, if rows are padded
  std::uint64_t window_start_ = 0;  // counts padding, and is the start of a block
  std::vector<std::uint8_t> window_;
};

// A tensor's elements with its scales and zero points applied. A reader is for one thread.
class ValueReader {
public:
  // `tensor` must outlive the reader. Throws Malformed, with the reason, if its values cannot be known.
  explicit ValueReader(const Tensor& tensor);

  [[nodiscard]] std::uint64_t count() const { return elements_.count(); }

  // Returns whether the values are integers or 8-bit floats for which the file gives no scale.
  [[nodiscard]] bool is_unscaled() const { return !tensor_.quantization && elements_.needs_scales(); }

  [[nodiscard]] bool has_remainders() const { return is_unscaled() && elements_.has_remainders(); }

  // These work as ElementReader's do. The window's scales are read last.
  void load(std::uint64_t first, std::uint64_t count, const ByteSource& source);
  void decode(std::uint64_t first, std::span<double> into) const;
  void decode_remainders(std::uint64_t first, std::span<double> into) const {
    elements_.decode_remainders(first, into);
  }

private:
  // The scales or the zero points of the window.
  struct Parameters {
    std::optional<ElementReader> array;
    std::uint64_t first = 0;
    std::vector<double> numbers;

    [[nodiscard]] bool varies() const { return array && array->count() > 1; }
  };

  void open_parameters(const Parameter& parameter, Parameters& parameters);
  [[nodiscard]] std::uint64_t parameter_of(std::uint64_t element) const;
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> parameters_between(std::uint64_t first,
                                                                           std::uint64_t last) const;

  const Tensor& tensor_;
  ElementReader elements_;
  Parameters scales_;
  Parameters zero_points_;
  // The tensor is seen as [outer, axis, inner]. Without groups, the outer index does not matter.
  std::uint64_t axis_ = 1;
  std::uint64_t inner_ = 1;
  std::uint64_t group_ = 0;
  std::uint64_t groups_ = 1;  // along the axis
};

}  // namespace tonnage::formats
