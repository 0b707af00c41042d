// ExecuTorch keeps a delegate's weights as named data, without types, in the program or in a .ptd beside it.
// The program's graphs say what they are.
#include <algorithm>
#include <set>

#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

struct NamedData {
  Tensor* tensor;
  DescribedFile* file;
};
using NamedDataIndex = std::multimap<std::string, NamedData>;

void index_named_data(DescribedFile& file, NamedDataIndex& index) {
  for (Tensor& tensor : file.table.tensors) index.emplace(tensor.name, NamedData{&tensor, &file});
}

void locate_scales(Tensor& weight, const DescribedFile& holder, const NamedDataIndex& index) {
  if (!weight.quantization || !weight.quantization->scales.is_missing) return;
  Quantization quantization = *weight.quantization;
  Parameter& scales = quantization.scales;
  const auto found = index.lower_bound(scales.array->name);
  if (found == index.end() || found->first != scales.array->name ||
      found->second.tensor->size < scales.array->size)
    return;
  scales.array->offset = found->second.tensor->offset;
  scales.file = path_between(holder.path, found->second.file->path);
  scales.is_missing = false;
  weight.quantization = std::make_shared<Quantization>(std::move(quantization));
}

void describe_data(Tensor weight, const DescribedFile& program, const NamedData& data,
                   const NamedDataIndex& index) {
  if (data.tensor->size != weight.size) return;
  weight.offset = data.tensor->offset;
  rebase_parameters(weight, program.path, data.file->path);
  locate_scales(weight, *data.file, index);
  // Equal bytes are stored once, however many nodes read them.
  if (!data.tensor->place) {
    *data.tensor = std::move(weight);
  } else if (data.file->table.further_uses.size() < max_tensors) {
    data.file->table.further_uses.push_back(std::move(weight));
  }
}

void list_further_uses(DescribedFile& file) {
  std::vector<Tensor>& tensors = file.table.tensors;
  if (file.table.further_uses.empty()) return;
  // Programs that share a data file may use a weight in the same place.
  std::set<std::pair<std::uint64_t, std::string>> listed;
  std::uint64_t total = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.place) listed.emplace(tensor.offset, describe_place(*tensor.place));
    total += tensor.size;
  }
  for (Tensor& use : std::exchange(file.table.further_uses, {})) {
    if (total + use.size > max_total_tensor_size(file.size) ||
        !listed.emplace(use.offset, describe_place(*use.place)).second)
      continue;
    total += use.size;
    tensors.push_back(std::move(use));
  }
  std::ranges::stable_sort(tensors, {}, &Tensor::offset);
}

}  // namespace

void describe_named_data(std::vector<DescribedFile>& files) {
  std::map<os::Path, NamedDataIndex> beside;  // the data files of each directory
  for (DescribedFile& file : files) {
    if (file.table.format == "ptd") index_named_data(file, beside[os::Path(file.path).parent_path()]);
  }
  for (DescribedFile& program : files) {
    if (program.table.named_weights.empty()) continue;
    NamedDataIndex index;
    index_named_data(program, index);
    const NamedDataIndex& others = beside[os::Path(program.path).parent_path()];
    for (const Tensor& weight : program.table.named_weights) {
      if (const auto [first, last] = others.equal_range(weight.name); !index.contains(weight.name))
        index.insert(first, last);
    }
    for (const Tensor& weight : program.table.named_weights) {
      for (auto [data, last] = index.equal_range(weight.name); data != last; ++data)
        describe_data(weight, program, data->second, index);
    }
  }
  for (DescribedFile& file : files) list_further_uses(file);
}

}  // namespace tonnage::formats
