// PyTorch's zip files: torch.save's (.pt) and torch.export's (.pt2). Each storage is a member of its own.
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "formats/readers.hpp"
#include "formats/zip_archive.hpp"

namespace tonnage::formats {
namespace {

// This maps each member's path below the top folder to its tensors. Their offsets count from the member's
// start, and a tensor without a dtype stands for the whole member.
using MemberLabels = std::multimap<std::string, Tensor>;

struct TorchType {
  std::string_view pickled;  // the storage's class or, where there is none, the dtype
  std::int64_t exported;     // its number in a .pt2, which is not its number in ExecuTorch
  std::string_view name;
  std::uint64_t bytes;
};

constexpr std::array<TorchType, 20> torch_types = {{
    {"ByteStorage", 1, "u8", 1},
    {"CharStorage", 2, "i8", 1},
    {"ShortStorage", 3, "i16", 2},
    {"IntStorage", 4, "i32", 4},
    {"LongStorage", 5, "i64", 8},
    {"HalfStorage", 6, "f16", 2},
    {"FloatStorage", 7, "f32", 4},
    {"DoubleStorage", 8, "f64", 8},
    {"ComplexFloatStorage", 10, "c64", 8},
    {"BoolStorage", 12, "bool", 1},
    {"BFloat16Storage", 13, "bf16", 2},
    {"uint16", 28, "u16", 2},
    {"float8_e4m3fn", 29, "f8_e4m3", 1},
    {"float8_e5m2", 30, "f8_e5m2", 1},
    {"float8_e8m0fnu", 33, "f8_e8m0", 1},
    {"uint32", 34, "u32", 4},
    {"uint64", 35, "u64", 8},
    {"QInt8Storage", -1, "qint8", 1},
    {"QUInt8Storage", -1, "quint8", 1},
    {"QInt32Storage", -1, "qint32", 4},
}};

// Returns the part of its storage that a tensor views.
Tensor view_of(const StorageLabel& label, const TorchType* type) {
  if (type == torch_types.end() || label.strides.size() != label.shape.size() ||
      label.shape.size() > max_rank)
    return {.name = label.name};
  Tensor tensor{label.name, std::string(type->name), label.shape,
                element_count({label.offset}) * type->bytes};
  if (element_count(label.shape) == 0) return tensor;
  std::uint64_t reach = 1;
  for (std::size_t i = label.shape.size(); i-- > 0;) {
    if (label.shape[i] > 1 && std::cmp_not_equal(label.strides[i], reach)) tensor.strides = label.strides;
    reach += element_count({label.shape[i] - 1, label.strides[i]});
  }
  tensor.size = reach * type->bytes;
  return tensor;
}

void label_from_pickle(std::string_view pickle, MemberLabels& labels) {
  for (const StorageLabel& label : find_storage_labels(pickle))
    labels.emplace("data/" + label.key,
                   view_of(label, std::ranges::find(torch_types, label.type, &TorchType::pickled)));
}

std::vector<std::int64_t> exported_numbers(const nlohmann::json& list) {
  std::vector<std::int64_t> numbers;
  for (const nlohmann::json& number : list) numbers.push_back(whole_number(number.at("as_int")));
  return numbers;
}

void label_from_config(std::string_view config, const std::string& folder, MemberLabels& labels) {
  const nlohmann::json parsed = parse_json_table(config);
  for (const auto& [name, entry] : parsed.at("config").items()) {
    check_tensor_count(labels.size() + 1);
    StorageLabel label{.name = name};
    const TorchType* type = torch_types.end();
    if (entry.at("use_pickle") == false) {
      const nlohmann::json& meta = entry.at("tensor_meta");
      type = std::ranges::find(torch_types, whole_number(meta.at("dtype")), &TorchType::exported);
      label.offset = whole_number(meta.at("storage_offset").at("as_int"));
      label.shape = exported_numbers(meta.at("sizes"));
      label.strides = exported_numbers(meta.at("strides"));
    }
    labels.emplace(folder + entry.at("path_name").get<std::string>(), view_of(label, type));
  }
}

// Reads the members that name the tensors, and lists those under data/. Returns nothing unless the archive is
// PyTorch's.
std::optional<MemberLabels> read_members(ZipArchive& archive, std::vector<ZipArchive::Member>& data_members) {
  // Give up on other zips early, because each header may cost a download and PyTorch puts its data first.
  constexpr std::size_t most_leading_others = 64;
  std::optional<MemberLabels> labels;
  std::uint64_t budget = max_json_table_size;  // shared by all members, since a small zip may inflate to many
  for (std::size_t count = 1; auto member = archive.next(); ++count) {
    if (count > max_tensors) throw Malformed("it has more than {} members", max_tensors);
    if (count > most_leading_others && !labels && data_members.empty()) break;
    const std::string& path = member->path.erase(0, member->path.find('/') + 1);  // the top folder
    if (path.starts_with("data/")) data_members.push_back(*member);
    const bool is_config = path.ends_with("_weights_config.json") || path.ends_with("_constants_config.json");
    if (path != "data.pkl" && path != "archive_format" && !is_config) continue;
    if (!labels) labels.emplace();
    const std::string contents = archive.read(*member, budget);
    budget -= member->size;
    if (path == "data.pkl") label_from_pickle(contents, *labels);
    if (is_config) label_from_config(contents, path.substr(0, path.rfind('/') + 1), *labels);
  }
  return labels;
}

}  // namespace

void read_torch_zip(Input& input, TableBuilder& table) {
  ZipArchive archive(input);
  std::vector<ZipArchive::Member> data_members;
  auto labels = read_members(archive, data_members);
  if (!labels) return;
  for (const ZipArchive::Member& member : data_members) {
    const std::string& path = member.path;
    if (member.is_compressed || path.ends_with(".json")) continue;
    if (!labels->contains(path)) labels->emplace(path, Tensor());
    for (auto [label, end] = labels->equal_range(path); label != end; ++label) {
      Tensor tensor = label->second;
      if (tensor.name.empty()) tensor.name = path;
      if (tensor.dtype.empty() || tensor.end() > member.size)
        tensor = {.name = tensor.name, .size = member.size};
      tensor.offset += member.offset;
      table.add(std::move(tensor));
    }
  }
}

}  // namespace tonnage::formats
