// One reader for each format. Each throws Malformed. Internal to this folder.
#pragma once

#include <unordered_map>

#include <nlohmann/json.hpp>

#include "formats/table.hpp"

namespace tonnage::formats {

inline constexpr std::size_t max_rank = 16;
inline constexpr std::size_t max_name_size = 4 * kib;

// Holds every reader to the same limits.
class TableBuilder {
public:
  TableBuilder(const Input& input, Table& table) : input_(input), table_(table) {}

  void add(Tensor tensor);
  void add_external(std::string location, Tensor tensor);

private:
  void admit(Tensor& tensor, std::size_t more_text);

  const Input& input_;
  Table& table_;
  std::unordered_map<std::string, std::size_t> uses_of_name_;
  std::size_t text_size_ = 0;
};

// Each throws Malformed past the limit. For a reader that must know before it has a whole tensor to add.
void check_tensor_count(std::uint64_t count);
void check_rank(std::uint64_t rank);

// Throws Malformed on overflow, or for a negative dimension.
std::uint64_t element_count(const std::vector<std::int64_t>& shape);

// In time and memory that are in proportion to `text`.
nlohmann::json parse_json_table(std::string_view text);
inline constexpr std::uint64_t max_json_table_size = 16 * mib;

// Throws Malformed for anything but an integer from 0 to 2^63 - 1.
std::int64_t whole_number(const nlohmann::json& value);

void read_safetensors(Input& input, TableBuilder& table);
void read_gguf(Input& input, TableBuilder& table);
void read_onnx(Input& input, TableBuilder& table);
void read_pte(Input& input, TableBuilder& table);
void read_ptd(Input& input, TableBuilder& table);
void read_torch_zip(Input& input, TableBuilder& table);

}  // namespace tonnage::formats
