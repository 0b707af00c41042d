// PyTorch's zip files: torch.save's (.pt) and torch.export's (.pt2). Each storage is a member of its own.
#include <map>

#include "base/text.hpp"
#include "formats/pickle_labels.hpp"
#include "formats/readers.hpp"
#include "formats/zip_archive.hpp"

namespace tonnage::formats {
namespace {

// The tensors in each member, without offsets and sizes, by its path below the top folder.
using MemberLabels = std::multimap<std::string, Tensor>;

template <typename Key>
std::string dtype_or_none(const std::map<Key, std::string>& dtypes, const Key& key) {
  const auto found = dtypes.find(key);
  return found == dtypes.end() ? "" : found->second;
}

void label_from_pickle(std::string_view pickle, MemberLabels& labels) {
  static const std::map<std::string, std::string> dtypes = {
      {"BoolStorage", "bool"}, {"ByteStorage", "u8"},   {"CharStorage", "i8"},  {"ShortStorage", "i16"},
      {"IntStorage", "i32"},   {"LongStorage", "i64"},  {"HalfStorage", "f16"}, {"BFloat16Storage", "bf16"},
      {"FloatStorage", "f32"}, {"DoubleStorage", "f64"}};
  for (StorageLabel& label : find_storage_labels(pickle)) {
    Tensor tensor{std::move(label.name), dtype_or_none(dtypes, label.storage_type), std::move(label.shape)};
    // A view stands for its whole storage, since that is what the file holds.
    if (std::cmp_not_equal(element_count(tensor.shape), label.elements)) tensor.shape = {label.elements};
    if (tensor.dtype.empty()) tensor.shape.clear();
    labels.emplace("data/" + label.key, std::move(tensor));
  }
}

void label_from_config(std::string_view config, const std::string& folder, MemberLabels& labels) {
  // Not ExecuTorch's numbers.
  static const std::map<std::int64_t, std::string> dtypes = {
      {1, "u8"},  {2, "i8"},  {3, "i16"},   {4, "i32"},   {5, "i64"},      {6, "f16"},
      {7, "f32"}, {8, "f64"}, {12, "bool"}, {13, "bf16"}, {29, "f8_e4m3"}, {30, "f8_e5m2"}};
  const nlohmann::json parsed = parse_json_table(config);
  for (const auto& [name, entry] : parsed.at("config").items()) {
    if (labels.size() >= max_tensors) throw Malformed("it has more than {} tensors", max_tensors);
    Tensor tensor{.name = name};
    if (const auto meta = entry.find("tensor_meta"); meta != entry.end() && entry.at("use_pickle") == false) {
      tensor.dtype = dtype_or_none(dtypes, whole_number(meta->at("dtype")));
      for (const nlohmann::json& size : meta->at("sizes"))
        tensor.shape.push_back(whole_number(size.at("as_int")));
    }
    labels.emplace(folder + entry.at("path_name").get<std::string>(), std::move(tensor));
  }
}

std::string below_top_folder(const ZipArchive::Member& member) {
  return member.path.substr(member.path.find('/') + 1);
}

// Empty unless the archive is PyTorch's.
std::optional<MemberLabels> read_member_labels(ZipArchive& archive) {
  std::optional<MemberLabels> labels;
  std::uint64_t budget = max_json_table_size;  // for all, since a member may be compressed
  for (const ZipArchive::Member& member : archive.members()) {
    const std::string path = below_top_folder(member);
    const bool is_config = path.ends_with("_weights_config.json") || path.ends_with("_constants_config.json");
    if (path != "data.pkl" && path != "archive_format" && !is_config) continue;
    if (!labels) labels.emplace();
    const std::string contents = archive.read(member, budget);
    budget -= member.size;
    if (path == "data.pkl") label_from_pickle(contents, *labels);
    if (is_config) label_from_config(contents, path.substr(0, path.rfind('/') + 1), *labels);
  }
  return labels;
}

}  // namespace

void read_torch_zip(Input& input, TableBuilder& table) {
  ZipArchive archive(input);
  auto labels = read_member_labels(archive);
  if (!labels) return;
  for (const ZipArchive::Member& member : archive.members()) {
    const std::string path = below_top_folder(member);
    if (member.is_compressed || !path.starts_with("data/") || path.ends_with(".json")) continue;
    if (!labels->contains(path)) labels->emplace(path, Tensor());
    const std::uint64_t offset = archive.offset_of(member);
    for (auto [label, end] = labels->equal_range(path); label != end; ++label) {
      Tensor tensor = label->second;
      if (tensor.name.empty()) tensor.name = path;
      std::tie(tensor.offset, tensor.size) = std::pair(offset, member.size);
      table.add(std::move(tensor));
    }
  }
}

}  // namespace tonnage::formats
