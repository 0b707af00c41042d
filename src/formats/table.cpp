#include "formats/table.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

struct Format {
  std::string_view name;
  void (*read)(Input&, TableBuilder&);
};

// ONNX has no magic number, but a model starts with its version, and then one of the next six fields.
bool starts_like_onnx(std::string_view start) {
  return start[0] == 0x08 && start[1] > 0 && start[1] < 64 &&
         contains(std::string_view("\x12\x1a\"(2:"), start[2]);
}

// PyTorch's zips have every member in a folder, and ExecuTorch's package starts with its program.
bool starts_like_ptn(Input& input) {
  constexpr std::uint64_t name_offset = 30;
  const std::string start = input.read(0, std::min<std::uint64_t>(input.size(), 64));
  const std::string name = start.substr(std::min(name_offset, start.size()));
  return name.starts_with("program.ptg") || name.starts_with("program.safetensors");
}

std::optional<Format> recognise(Input& input) {
  constexpr std::size_t magic_size = 10;
  if (input.size() < magic_size) return std::nullopt;
  const std::string start = input.read(0, magic_size);
  if (start.starts_with("GGUF")) return Format{"gguf", read_gguf};
  if (start.starts_with("PK\3\4"))
    return starts_like_ptn(input) ? Format{"ptn", read_ptn} : Format{"zip", read_torch_zip};
  if (start.substr(4, 4) == "ET12") return Format{"pte", read_pte};
  if (start.substr(4, 4) == "FT01") return Format{"ptd", read_ptd};
  if (start.substr(4, 4) == "TFL3") return Format{"tflite", read_tflite};
  if (start[8] == '{' && input.number<std::uint32_t>(4) == 0) return Format{"safetensors", read_safetensors};
  if (starts_like_onnx(start)) return Format{"onnx", read_onnx};
  return std::nullopt;
}

// Sorts the tensors, and drops one that is listed twice.
void sort_and_check(Table& table, std::uint64_t file_size) {
  std::set<std::tuple<std::uint64_t, std::uint64_t, std::string>> seen;
  std::erase_if(table.tensors,
                [&](const Tensor& one) { return !seen.emplace(one.offset, one.size, one.name).second; });
  std::ranges::stable_sort(table.tensors, {}, &Tensor::offset);
  std::uint64_t total = 0;
  for (const Tensor& tensor : table.tensors) total += tensor.size;
  if (total > max_total_tensor_size(file_size))
    table = {.format = table.format, .problem = "its tensors overlap too much"};
}

void attach(Tensor tensor, const DescribedFile& model, DescribedFile& holder) {
  rebase_parameters(tensor, model.path, holder.path);
  if (holder.table.format != external_data_format) holder.table = {std::string(external_data_format)};
  const std::uint64_t room = holder.size - std::min(holder.size, tensor.offset);
  if (tensor.size == ExternalTensor::to_the_end) tensor.size = room;
  if (tensor.offset > holder.size || tensor.size > room) {
    holder.table.problem = fmt::format("it ends before its tensor {} does", quote(tensor.name));
  } else {
    holder.table.tensors.push_back(std::move(tensor));
  }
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
  if (format->read == read_torch_zip) table.format = table.tensors.empty() ? "" : "pytorch";
  sort_and_check(table, input.size());
  return table;
}

bool is_named_as_a_model(std::string_view path) {
  static const auto endings =
      split_list(".safetensors,.gguf,.onnx,.pte,.ptd,.ptn,.tflite,.pt,.pth,.pt2,.ckpt,.bin");
  return std::ranges::any_of(endings, [&](const auto& one) { return path.ends_with(one); });
}

bool may_hold_tensors(std::string_view path, std::uint64_t size) {
  // A push may have cut any large file by its table, so every large file must be read for one again.
  return size >= min_cut_file_size || is_named_as_a_model(path);
}

bool may_describe_others(std::string_view path) {
  return path.ends_with(".onnx");
}

void attach_external_tensors(std::vector<DescribedFile>& files) {
  if (std::ranges::all_of(files, [](const auto& file) { return file.table.external.empty(); })) return;
  std::map<os::Path, DescribedFile*> holders;
  for (DescribedFile& file : files) {
    if (file.table.external.empty()) holders.emplace(os::Path(file.path).lexically_normal(), &file);
  }
  for (DescribedFile& model : files) {
    if (!may_describe_others(model.path)) continue;
    for (const auto& [location, tensor] : model.table.external) {
      const auto holder = holders.find((os::Path(model.path).parent_path() / location).lexically_normal());
      if (holder == holders.end()) {
        model.table.problem = fmt::format("its data file {} is missing", quote(location));
      } else {
        attach(tensor, model, *holder->second);
      }
    }
  }
  for (const auto& [path, holder] : holders) sort_and_check(holder->table, holder->size);
}

int first_cutter_version(const Table& table) {
  return table.format == "tflite" || table.format == "ptn" ? 3 : 2;
}

std::vector<std::uint64_t> cut_points(const Table& table, std::uint64_t file_size) {
  if (file_size < min_cut_file_size) return {};
  struct Region {
    std::uint64_t offset;
    std::uint64_t size;
  };
  std::vector<Region> chosen;
  for (const Tensor& tensor : table.tensors) {
    const Region region{tensor.offset, tensor.size + tensor.trailing_size};
    if (region.size >= min_cut_tensor_size &&
        (chosen.empty() || region.offset >= chosen.back().offset + chosen.back().size))
      chosen.push_back(region);
  }
  // A tensor adds up to two chunks, and a reader accepts a file with one for every 4 KiB.
  if (const std::size_t most = file_size / (10 * kib); chosen.size() > most) {
    std::ranges::stable_sort(chosen, std::greater(), &Region::size);
    chosen.resize(most);
    std::ranges::sort(chosen, {}, &Region::offset);
  }
  std::vector<std::uint64_t> points;
  for (const auto [offset, size] : chosen) {
    for (const std::uint64_t point : {offset, offset + size}) {
      if (point > (points.empty() ? 0 : points.back()) && point < file_size) points.push_back(point);
    }
  }
  return points;
}

}  // namespace tonnage::formats
