#include "formats/table.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

struct Format {
  std::string_view name;
  void (*read)(Input&, TableBuilder&);
};

// It has no magic number, but starts with its version, and then one of the next six fields.
bool starts_like_onnx(std::string_view start) {
  return start[0] == 0x08 && start[1] > 0 && start[1] < 64 &&
         contains(std::string_view("\x12\x1a\"(2:"), start[2]);
}

std::optional<Format> recognise(Input& input) {
  constexpr std::size_t telling_size = 10;
  if (input.size() < telling_size) return std::nullopt;
  const std::string start = input.read(0, telling_size);
  if (start.starts_with("GGUF")) return Format{"gguf", read_gguf};
  if (start.starts_with("PK\3\4")) return Format{"pytorch", read_torch_zip};
  if (start.substr(4, 4) == "ET12") return Format{"pte", read_pte};
  if (start.substr(4, 4) == "FT01") return Format{"ptd", read_ptd};
  if (start[8] == '{' && input.number<std::uint32_t>(4) == 0) return Format{"safetensors", read_safetensors};
  if (starts_like_onnx(start)) return Format{"onnx", read_onnx};
  return std::nullopt;
}

void sort_by_offset(Table& table) {
  std::ranges::stable_sort(table.tensors, {}, &Tensor::offset);
}

// Returns false when `holder` cannot be the file that the model means.
bool attach(Tensor tensor, DescribedFile& holder) {
  if (tensor.offset > holder.size) return false;
  if (tensor.size == ExternalTensor::to_the_end) tensor.size = holder.size - tensor.offset;
  if (tensor.size > holder.size - tensor.offset) return false;
  holder.table.tensors.push_back(std::move(tensor));
  return true;
}

}  // namespace

Table read_table(Input& input) {
  const auto format = recognise(input);
  if (!format) return {};
  Table table{.format = std::string(format->name)};
  try {
    TableBuilder builder(input, table);
    format->read(input, builder);
  } catch (const Malformed& malformed) {
    return {.format = table.format, .problem = malformed.reason};
  } catch (const nlohmann::json::exception&) {
    return {.format = table.format, .problem = "its table is not the JSON that it should be"};
  }
  // Most zip files are not PyTorch's.
  if (format->read == read_torch_zip && table.tensors.empty()) return {};
  sort_by_offset(table);
  return table;
}

bool may_hold_tensors(std::string_view path, std::uint64_t size) {
  static const auto endings = split_list(".safetensors,.gguf,.onnx,.pte,.ptd,.pt,.pth,.pt2,.ckpt,.bin");
  return size >= 256 * kib ||
         std::ranges::any_of(endings, [&](const auto& one) { return path.ends_with(one); });
}

bool may_describe_others(std::string_view path) {
  return path.ends_with(".onnx");
}

void attach_external_tensors(std::vector<DescribedFile>& files) {
  if (std::ranges::all_of(files, [](const auto& file) { return file.table.external.empty(); })) return;
  struct Holder {
    DescribedFile* file;
    const DescribedFile* model = nullptr;  // the first to name it; a second would list its tensors again
  };
  std::map<os::Path, Holder> holders;
  for (DescribedFile& file : files) holders.emplace(os::Path(file.path).lexically_normal(), Holder{&file});
  for (DescribedFile& model : files) {
    if (!may_describe_others(model.path)) continue;
    for (const auto& [location, tensor] : model.table.external) {
      const auto found = holders.find((os::Path(model.path).parent_path() / location).lexically_normal());
      if (found == holders.end() || !found->second.file->table.external.empty()) {
        model.table.problem = fmt::format("its data file {} is missing", quote(location));
        continue;
      }
      Holder& holder = found->second;
      if (holder.model == nullptr)
        std::tie(holder.model, holder.file->table) = std::pair(&model, Table{"onnx data"});
      if (holder.model == &model && !attach(tensor, *holder.file))
        holder.file->table.problem = fmt::format("it ends before its tensor {} does", quote(tensor.name));
    }
  }
  for (DescribedFile& file : files) sort_by_offset(file.table);
}

}  // namespace tonnage::formats
