// LiteRT's .tflite: one FlatBuffer, with the weights inside it or, in a large model, after it.
#include <array>

#include "base/text.hpp"
#include "formats/flat_buffer.hpp"
#include "formats/tflite_operators.hpp"

namespace tonnage::formats {
namespace {

// The field numbers of each table.
namespace lite {
enum Model { operator_codes = 1, subgraphs, buffers = 4 };
enum OperatorCode { small_code, custom_name, code = 3 };
enum Subgraph { tensors, operators = 3, subgraph_name };
enum Tensor { shape, type, buffer, name, quantization, sparsity = 6 };
enum Quantization { scales = 2, zero_points, details_kind, details, axis };
enum Blockwise { scales_tensor, zero_points_tensor, block_size, block_shape };
enum Operator { code_index, inputs, outputs };
enum Buffer { data, offset, size };
}  // namespace lite

// The index is LiteRT's number for the type.
constexpr auto tflite_dtypes = std::to_array<std::string_view>(
    {"f32", "f16",      "i32",     "u8",  "i64", "string", "bool", "i16", "c64", "i8",      "f64",    "c128",
     "u64", "resource", "variant", "u32", "u16", "i4",     "bf16", "i2",  "u4",  "f8_e4m3", "f8_e5m2"});

using TfliteBuffers = std::vector<FlatTable::Vector>;

TfliteBuffers read_tflite_buffers(const FlatTable& model) {
  // Every tensor has a buffer, which is empty unless the tensor is a constant.
  check_tensor_count(model.count(lite::buffers) / 4);
  TfliteBuffers buffers(model.count(lite::buffers));
  // Each buffer's table lies between two weights. A stored file reads such tables ahead, but only forwards.
  std::multimap<std::uint64_t, std::size_t> in_file_order;
  for (std::size_t i = 0; i < buffers.size(); ++i)
    in_file_order.emplace(model.position_of_child(lite::buffers, i), i);
  for (const auto& [position, i] : in_file_order) {
    const FlatTable buffer = model.child_at(lite::buffers, i);
    const auto offset = buffer.number<std::uint64_t>(lite::offset);
    // An offset of 1 is the converter's placeholder.
    buffers[i] = offset > 1 ? FlatTable::Vector{offset, buffer.number<std::uint64_t>(lite::size)}
                            : buffer.vector(lite::data);
  }
  return buffers;
}

std::string tflite_operator_name(const FlatTable& code) {
  static const std::vector<std::string_view> names = split(tflite_operator_names, ' ');
  // Codes outgrew their first field, which now holds at most 127.
  const auto number = std::max<std::int32_t>(code.number<std::int8_t>(lite::small_code),
                                             code.number<std::int32_t>(lite::code));
  if (number < 0 || number >= std::ssize(names)) return fmt::format("operator {}", number);
  return names[number] == "CUSTOM" ? code.text(lite::custom_name) : std::string(names[number]);
}

std::string role_of_input(std::string_view op, std::uint64_t input) {
  const bool is_layer = op == "FULLY_CONNECTED" || op == "CONV_2D" || op == "DEPTHWISE_CONV_2D";
  if (is_layer && (input == 1 || input == 2)) return input == 1 ? "weight" : "bias";
  return fmt::format("input{}", input);
}

class SubgraphReader {
public:
  SubgraphReader(const FlatTable& model, const FlatTable& subgraph, const TfliteBuffers& buffers,
                 TableBuilder& table)
      : model_(model), subgraph_(subgraph), buffers_(buffers), table_(table) {}

  void read() {
    for (std::uint32_t i = 0; i < subgraph_.count(lite::tensors); ++i) read_tensor(i);
    for (std::uint64_t i = 0; i < subgraph_.count(lite::operators); ++i)
      read_operator(subgraph_.child_at(lite::operators, i));
    for (auto& [index, place] : further_uses_) {
      Tensor use = constants_.at(index);
      place.total = nodes_with_weights_[place.node];
      use.place = std::move(place);
      table_.add_further_use(std::move(use));
    }
    for (auto& [index, tensor] : constants_) {
      if (tensor.place) tensor.place->total = nodes_with_weights_[tensor.place->node];
      table_.add(std::move(tensor));
    }
  }

private:
  [[nodiscard]] Tensor locate(std::uint32_t index) const {
    const FlatTable found = subgraph_.child_at(lite::tensors, index);
    const auto buffer = found.number<std::uint32_t>(lite::buffer);
    if (buffer >= buffers_.size() && buffer > 0) throw Malformed("a tensor's buffer is missing");
    if (buffer == 0 || buffers_[buffer].count == 0) return {};
    const auto type = found.number<std::uint8_t>(lite::type);
    Tensor tensor{
        found.text(lite::name, max_name_size),
        type < tflite_dtypes.size() ? std::string(tflite_dtypes[type]) : fmt::format("type {}", type),
        found.dimensions<std::int32_t>(lite::shape), buffers_[buffer].offset, buffers_[buffer].count};
    if (tensor.name.empty()) tensor.name = fmt::format("constant#{}", index);
    if (found.child(lite::sparsity)) tensor.coding = Coding::unknown;
    return tensor;
  }

  void read_tensor(std::uint32_t index) {
    Tensor tensor = locate(index);
    if (tensor.size == 0) return;
    read_quantization(subgraph_.child_at(lite::tensors, index).child(lite::quantization), tensor);
    check_tensor_count(constants_.size() + 1);
    constants_.emplace(index, std::move(tensor));
  }

  void read_quantization(const FlatTable& found, Tensor& tensor) const {
    constexpr std::uint8_t blockwise_kind = 2;
    const auto kind = found.number<std::uint8_t>(lite::details_kind);
    const FlatTable details = found.child(lite::details);
    Quantization quantization;
    if (kind == blockwise_kind && details.count(lite::block_shape) == 0) {
      quantization.axis = std::ssize(tensor.shape) - 1;
      quantization.group_size = details.number<std::int32_t>(lite::block_size);
      quantization.scales.array = locate(details.number<std::uint32_t>(lite::scales_tensor));
      if (const auto index = details.number<std::int32_t>(lite::zero_points_tensor); index >= 0)
        quantization.zero_points.array = locate(index);
    } else if (kind != 0) {
      tensor.coding = Coding::unknown;
    } else if (found.count(lite::scales) > 0 && tensor.dtype != "f32" && tensor.dtype != "f16") {
      quantization.axis = found.number<std::int32_t>(lite::axis);
      quantization.scales.array = flat_array(found, lite::scales, "f32", 4);
      if (found.count(lite::zero_points) > 0)
        quantization.zero_points.array = flat_array(found, lite::zero_points, "i64", 8);
    }
    if (quantization.scales.array)
      tensor.quantization = std::make_shared<Quantization>(std::move(quantization));
  }

  void read_operator(const FlatTable& node) {
    constexpr std::uint64_t most_inputs = 32;
    const std::string op = tflite_operator_name(
        model_.child_at(lite::operator_codes, node.number<std::uint32_t>(lite::code_index)));
    table_.count_operator("", op);
    // A weight that is widened first has the place of the node that then uses it.
    if (op == "DEQUANTIZE" && node.count(lite::inputs) == 1 && node.count(lite::outputs) == 1) {
      if (const auto input = node.number_at<std::uint32_t>(lite::inputs, 0); constants_.contains(input))
        widened_from_[node.number_at<std::uint32_t>(lite::outputs, 0)] = input;
      return;
    }
    const std::string kind = fmt::format("{}/{}", subgraph_.text(lite::subgraph_name), op);
    std::optional<std::uint32_t> number;
    for (std::uint64_t i = 0; i < std::min(node.count(lite::inputs), most_inputs); ++i) {
      const auto input = node.number_at<std::uint32_t>(lite::inputs, i);
      const auto constant = constants_.find(widened_from_.contains(input) ? widened_from_.at(input) : input);
      if (constant == constants_.end()) continue;
      const std::string role = role_of_input(op, i);
      std::optional<Place>& first = constant->second.place;
      // Hundreds of nodes may share a shape or an axis, which is no weight.
      if (first && (role.starts_with("input") || further_uses_.size() == max_tensors)) continue;
      if (!number) number = nodes_with_weights_[kind]++;
      if (first) {
        further_uses_.emplace_back(constant->first, Place{kind, role, *number});
      } else {
        first = Place{kind, role, *number};
      }
    }
  }

  const FlatTable& model_;
  const FlatTable subgraph_;
  const TfliteBuffers& buffers_;
  TableBuilder& table_;
  std::map<std::uint32_t, Tensor> constants_;  // by index in the subgraph
  std::vector<std::pair<std::uint32_t, Place>> further_uses_;
  std::map<std::uint32_t, std::uint32_t> widened_from_;
  std::map<std::string, std::uint32_t> nodes_with_weights_;
};

}  // namespace

void read_tflite(Input& input, TableBuilder& table) {
  FlatBuffer buffer(input);
  const FlatTable model = buffer.root();
  const TfliteBuffers buffers = read_tflite_buffers(model);
  for (std::uint64_t i = 0; i < model.count(lite::subgraphs); ++i)
    SubgraphReader(model, model.child_at(lite::subgraphs, i), buffers, table).read();
}

}  // namespace tonnage::formats
