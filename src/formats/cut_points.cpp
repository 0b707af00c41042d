#include "formats/cut_points.hpp"

#include <algorithm>

namespace tonnage::formats {

std::vector<std::uint64_t> cut_points(const Table& table, std::uint64_t file_size) {
  if (file_size < least_cut_file_size) return {};
  std::vector<const Tensor*> chosen;
  for (const Tensor& tensor : table.tensors) {
    if (tensor.size >= least_cut_tensor_size && (chosen.empty() || tensor.offset >= chosen.back()->end()))
      chosen.push_back(&tensor);
  }
  // A tensor adds up to two chunks, and a reader accepts a file with one for every 4 KiB.
  if (const std::size_t most = file_size / (10 * kib); chosen.size() > most) {
    std::ranges::stable_sort(chosen, std::greater(), &Tensor::size);
    chosen.resize(most);
    std::ranges::sort(chosen, {}, &Tensor::offset);
  }
  std::vector<std::uint64_t> points;
  for (const Tensor* tensor : chosen) {
    for (const std::uint64_t point : {tensor->offset, tensor->end()}) {
      if (point > (points.empty() ? 0 : points.back()) && point < file_size) points.push_back(point);
    }
  }
  return points;
}

}  // namespace tonnage::formats
