// What a model file holds, and where. Reading one runs nothing from the file, and touches no weights.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/input.hpp"
#include "formats/tensor.hpp"

namespace tonnage::formats {

inline constexpr std::size_t max_tensors = 200'000;

using Counts = std::map<std::string, std::uint64_t>;
// By delegate, which is "" for the operators outside any, and then by name.
using OperatorCounts = std::map<std::string, Counts>;

// Stands for the names that a full list has no room for.
inline constexpr std::string_view other_names = "(others)";

// The format of a file whose tensors an ONNX model lists.
inline constexpr std::string_view external_data_format = "onnx data";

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
  std::string problem;  // why some or all tensors or operators are not listed
  OperatorCounts operators;
  Counts delegate_calls;
  // What a program's graphs say about named data, which may be in another file. Their offsets mean nothing.
  std::vector<Tensor> named_weights;
  // The later places of tensors that several nodes read. They wait here for describe_named_data(), so that
  // they count towards no limit that decides the cut points.
  std::vector<Tensor> further_uses;
};

// Detects the format from the contents. A malformed file gives a table with a problem and no tensors; only a
// failure of `input` itself throws.
Table read_table(Input& input);

// Returns whether the path has the ending of a model file.
bool is_named_as_a_model(std::string_view path);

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

// Gives the named data in each .pte, and in the .ptd files beside it, the types and places that the program's
// graphs have for it. Afterwards a weight that several nodes read is listed once for each. This moves no cut
// point.
void describe_named_data(std::vector<DescribedFile>& files);

// A smaller tensor would cost about as much to list as to send again.
inline constexpr std::uint64_t min_cut_tensor_size = 256;

// A smaller file is not worth parsing for cut points.
inline constexpr std::uint64_t min_cut_file_size = 256 * kib;

// Returns the borders of the larger tensors, so that a tensor has the same chunks wherever it lies. They
// ascend and exclude the file's own ends, and of any three the outer ones are more than `min_cut_tensor_size`
// apart. A change here, or in what a reader finds, needs a new chunk::cutter_version.
std::vector<std::uint64_t> cut_points(const Table& table, std::uint64_t file_size);

// Returns the earliest chunk::cutter_version that cut a file with this table at today's cut points.
int first_cutter_version(const Table& table);

}  // namespace tonnage::formats
