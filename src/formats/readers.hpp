// One reader for each format. Each throws Malformed. Internal to this folder.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include <nlohmann/json.hpp>

#include "formats/table.hpp"

namespace tonnage::formats {

inline constexpr std::size_t max_rank = 16;
inline constexpr std::size_t max_name_size = 4 * kib;
// The names of operators, methods and delegates are cut off at this size.
inline constexpr std::size_t max_label_size = 256;

inline constexpr std::string_view xnnpack_backend = "XnnpackBackend";

// Holds every reader to the same limits.
class TableBuilder {
public:
  TableBuilder(const Input& input, Table& table) : input_(input), table_(table) {}

  void add(Tensor tensor);
  void add_external(std::string location, Tensor tensor);
  void add_named_weight(Tensor tensor);
  // Takes another place of a tensor that is added too. It never throws, and ignores those past the limit.
  void add_further_use(Tensor tensor);
  void count_operator(const std::string& delegate, const std::string& name, std::uint64_t count = 1);
  void count_delegate_call(const std::string& delegate);

  // Visits the tensors added so far, external ones included.
  void for_each_tensor(const std::function<void(Tensor&)>& visit);

  // Runs `read`, which adds detail to a table that is useful without. If it throws Malformed, the table keeps
  // its tensors, and so its cut points, and gets a problem that starts with `what`.
  void try_to_read(std::string_view what, const std::function<void()>& read);

private:
  void check_and_rename(Tensor& tensor, std::size_t more_text);

  const Input& input_;
  Table& table_;
  std::unordered_map<std::string, std::size_t> uses_of_name_;
  std::size_t text_size_ = 0;
};

// Returns how large a file's tensors may be together. Tied weights and views overlap a little. More would
// make comparing them cost far more than the file.
inline std::uint64_t max_total_tensor_size(std::uint64_t file_size) {
  return 16 * file_size + 256 * mib;
}

// Returns the path of the file `to` from the directory of the file `from`, or "" if they are the same.
std::string path_between(const std::string& from, const std::string& to);

// Corrects the paths of a tensor's parameters, which the file `model` gave, for the file that holds it.
void rebase_parameters(Tensor& tensor, const std::string& model, const std::string& holder);

// Both throw Malformed past the limit. They are for a reader that must check before it has a whole tensor.
void check_tensor_count(std::uint64_t count);
void check_rank(std::uint64_t rank);

// Throws Malformed on overflow, or for a negative dimension.
std::uint64_t element_count(const std::vector<std::int64_t>& shape);

// Takes time and memory in proportion to `text`.
nlohmann::json parse_json_table(std::string_view text);
inline constexpr std::uint64_t max_json_table_size = 16 * mib;

// Throws Malformed for anything but an integer from 0 to 2^63 - 1.
std::int64_t whole_number(const nlohmann::json& value);

void read_safetensors(Input& input, TableBuilder& table);
void read_gguf(Input& input, TableBuilder& table);
void read_onnx(Input& input, TableBuilder& table);
void read_pte(Input& input, TableBuilder& table);
void read_ptd(Input& input, TableBuilder& table);
void read_ptn(Input& input, TableBuilder& table);
void read_tflite(Input& input, TableBuilder& table);
void read_torch_zip(Input& input, TableBuilder& table);

// Reads the table of a safetensors file that begins at `start`. The tensors' bounds are not checked.
void for_each_safetensor(Input& input, std::uint64_t start, const std::function<void(Tensor)>& visit);

// What torch.save's pickle says about one of its storages.
struct StorageLabel {
  std::string key;   // the storage's file name
  std::string name;  // empty unless the tensor is a dictionary's value
  std::string type;  // the storage's class, such as FloatStorage, or else the tensor's dtype, such as uint16
  // The tensor may view only a part of the storage. These count elements.
  std::int64_t offset = 0;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

// Returns the labels up to the end of the pickle, or up to the first opcode that is not understood.
std::vector<StorageLabel> find_storage_labels(std::string_view pickle);

}  // namespace tonnage::formats
