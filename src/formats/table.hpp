// What a model file holds, and where. Reading one runs nothing from the file, and touches no weights.
#pragma once

#include <string>
#include <vector>

#include "formats/input.hpp"

namespace tonnage::formats {

inline constexpr std::size_t max_tensors = 200'000;

struct Tensor {
  std::string name;   // "#N" in it is a position, which may stand for another tensor tomorrow
  std::string dtype;  // empty for a blob whose type and shape the file does not give
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::vector<std::int64_t> strides;  // in elements; empty for the usual order, without gaps

  [[nodiscard]] std::uint64_t end() const { return offset + size; }
  bool operator==(const Tensor&) const = default;
};

// A tensor that an ONNX model keeps in another file.
struct ExternalTensor {
  static constexpr std::uint64_t to_the_end = UINT64_MAX;  // as a size

  std::string location;  // relative to the model's directory
  Tensor tensor;
};

struct Table {
  std::string format;           // empty when none is recognised
  std::vector<Tensor> tensors;  // by offset, all inside the file; two may share bytes
  std::vector<ExternalTensor> external;
  std::string problem;  // why some or all tensors are not listed
};

// Detects the format from the contents. A malformed file gives a table with a problem and no tensors; only a
// failure of `input` itself throws.
Table read_table(Input& input);

// Returns whether a file is worth reading for a table. Most small ones are not.
bool may_hold_tensors(std::string_view path, std::uint64_t size);

// Returns whether the file's table is needed to understand the files beside it.
bool may_describe_others(std::string_view path);

struct DescribedFile {
  std::string path;
  std::uint64_t size = 0;
  Table table;
};

// Adds each external tensor to the table of the file that holds it.
void attach_external_tensors(std::vector<DescribedFile>& files);

// A smaller tensor would cost about as much to list as to send again.
inline constexpr std::uint64_t min_cut_tensor_size = 256;

// A smaller file is not worth parsing for cut points.
inline constexpr std::uint64_t min_cut_file_size = 256 * kib;

// Returns the borders of the larger tensors, so that a tensor has the same chunks wherever it lies. They
// ascend and exclude the file's own ends, and of any three the outer ones are more than `min_cut_tensor_size`
// apart. A change here, or in what a reader finds, needs a new chunk::cutter_version.
std::vector<std::uint64_t> cut_points(const Table& table, std::uint64_t file_size);

}  // namespace tonnage::formats
