#include "formats/onnx_weights.hpp"

#include <algorithm>
#include <array>

namespace tonnage::formats {
namespace {

constexpr std::size_t max_onnx_graph_memory = 128 * mib;
constexpr std::size_t no_input = SIZE_MAX;

// An operator that reads weights, and the numbers of its inputs.
struct WeightUse {
  std::string_view op_type;
  std::size_t weight;
  std::size_t scales = no_input;
  std::size_t zero_points = no_input;
  std::int64_t axis = 0;
  Orientation orientation = Orientation::unknown;
};

constexpr auto weight_uses = std::to_array<WeightUse>({
    {"MatMul", 1, no_input, no_input, 0, Orientation::inputs_first},
    {"Gemm", 1, no_input, no_input, 0, Orientation::inputs_first},
    {"DequantizeLinear", 0, 1, 2, 1},
    {"QLinearConv", 3, 4, 5, 0},
    {"QLinearMatMul", 3, 4, 5, -1, Orientation::inputs_first},
    {"QGemm", 3, 4, 5, -1, Orientation::inputs_first},
    {"MatMulInteger", 1, no_input, 3, -1, Orientation::inputs_first},
    {"ConvInteger", 1, no_input, 3, 0},
    {"DynamicQuantizeMatMul", 1, 2, 3, -1, Orientation::inputs_first},
    {"MatMulIntegerToFloat", 1, 3, 5, -1, Orientation::inputs_first},
    {"MatMulNBits", 1, 2, 3, 1, Orientation::outputs_first},
});

const WeightUse* find_use(std::string_view op_type) {
  const auto* use = std::ranges::find(weight_uses, op_type, &WeightUse::op_type);
  return use == weight_uses.end() ? nullptr : use;
}

// Returns "" unless the name has one of the endings.
std::string without_ending(const std::string& name, std::initializer_list<std::string_view> endings) {
  for (const std::string_view ending : endings) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return "";
}

// ONNX Runtime's quantisers name a weight after the one that they replace, and its parameters after that.
std::string name_before_quantising(const std::string& name) {
  return without_ending(name, {"_Transposed_quantized", "_quantized", "_DQ_Q4", "_Q4", "_Q8"});
}

std::string parameter_name(const Tensor& weight, const std::string& ending) {
  const std::string stem = without_ending(weight.name, {"_quantized"});
  return stem.empty() ? "" : stem + ending;
}

}  // namespace

bool OnnxWeights::is_telling(std::string_view op_type) {
  return find_use(op_type) != nullptr;
}

bool OnnxWeights::has_room(std::size_t size) {
  size_ += size;
  return size_ <= max_onnx_graph_memory;
}

void OnnxWeights::add_constant(const Tensor& tensor, const std::string& location) {
  if (!has_room(sizeof(Parameter) + 2 * tensor.name.size() + location.size())) return;
  const auto [found, is_new] = constants_.emplace(tensor.name, Parameter{.array = tensor, .file = location});
  if (!is_new) found->second.reset();
}

void OnnxWeights::add_node(OnnxNode node) {
  std::size_t size = sizeof node + node.output.size() + node.integers.size() * max_label_size;
  for (const std::string& input : node.inputs) size += sizeof(std::string) + 2 * input.size();
  if (!has_room(size)) return;
  const WeightUse& use = *find_use(node.op_type);
  const std::string weight = node.input(use.weight);
  if (use.orientation != Orientation::unknown) {
    const Orientation orientation =
        node.integer("transB", 0) != 0 ? Orientation::outputs_first : use.orientation;
    // A matrix that is used both ways round has no orientation.
    Orientation& known = orientations_.emplace(weight, orientation).first->second;
    if (known != orientation) known = Orientation::unknown;
  }
  if (use.zero_points != no_input) quantised_uses_.emplace(weight, std::move(node));
}

Orientation OnnxWeights::orientation_of(const std::string& name) const {
  return orientations_.contains(name) ? orientations_.at(name) : Orientation::unknown;
}

std::optional<Parameter> OnnxWeights::find_parameter(const std::string& name) const {
  if (name.empty()) return Parameter();
  return constants_.contains(name) ? constants_.at(name) : std::nullopt;
}

void OnnxWeights::set_parameters(Tensor& tensor, const std::string& scales, const std::string& zero_points,
                                 Quantization quantization) const {
  const auto found_scales = find_parameter(scales);
  const auto found_zero_points = find_parameter(zero_points);
  if (scales.empty() || !found_scales || !found_zero_points) {
    tensor.coding = Coding::unknown;
    return;
  }
  if (quantization.axis < 0) quantization.axis += std::ssize(tensor.shape);
  quantization.scales = *found_scales;
  quantization.zero_points = *found_zero_points;
  tensor.quantization = std::make_shared<Quantization>(std::move(quantization));
}

// MatMulNBits keeps an N by K matrix in a tensor of bytes, and pads each row to whole blocks.
void OnnxWeights::describe_packed_matrix(Tensor& tensor, const OnnxNode& node) const {
  const std::int64_t rows = node.integer("N", 0);
  const std::int64_t columns = node.integer("K", 0);
  const std::int64_t bits = node.integer("bits", 4);
  const std::int64_t block = node.integer("block_size", 0);
  const auto is_possible = [](std::int64_t number) { return number > 0 && number <= INT32_MAX; };
  const bool are_blocks_shuffled = !node.input(4).empty();
  if (!is_possible(rows) || !is_possible(columns) || !is_possible(block) || (bits != 4 && bits != 8) ||
      are_blocks_shuffled || tensor.coding != Coding::plain) {
    tensor.coding = Coding::unknown;
    return;
  }
  const std::int64_t blocks = (columns + block - 1) / block;
  tensor.dtype = bits == 4 ? "u4" : "u8";
  tensor.shape = {rows, columns};
  tensor.padded_row = blocks * block;
  set_parameters(tensor, node.input(2), node.input(3), {.axis = 1, .group_size = block});
  if (!tensor.quantization) return;
  Quantization quantization = *tensor.quantization;
  quantization.zero_points.number = 1 << (bits - 1);
  if (auto& packed = quantization.zero_points.array; packed && packed->dtype == "u8" && bits == 4) {
    if (packed->coding != Coding::plain) tensor.coding = Coding::unknown;
    packed->dtype = "u4";
    packed->shape = {rows, blocks};
    packed->padded_row = blocks + blocks % 2;
  }
  tensor.quantization = std::make_shared<Quantization>(std::move(quantization));
}

// A table of embeddings is dequantised only after other nodes have picked its rows, so that only the names
// connect it to its scale.
void OnnxWeights::describe_by_names(Tensor& tensor) const {
  const auto scale = find_parameter(parameter_name(tensor, "_scale"));
  if (scale && scale->array && std::ranges::all_of(scale->array->shape, [](auto size) { return size == 1; }))
    set_parameters(tensor, parameter_name(tensor, "_scale"), parameter_name(tensor, "_zero_point"), {});
}

void OnnxWeights::describe(Tensor& tensor) const {
  if (size_ > max_onnx_graph_memory || tensor.name.empty() || !find_parameter(tensor.name)) return;
  tensor.orientation = orientation_of(tensor.name);
  tensor.float_name = name_before_quantising(tensor.name);
  if (!quantised_uses_.contains(tensor.name)) return describe_by_names(tensor);
  const OnnxNode& node = quantised_uses_.at(tensor.name);
  if (node.op_type == "MatMulNBits") return describe_packed_matrix(tensor, node);
  if (node.op_type == "DequantizeLinear") tensor.orientation = orientation_of(node.output);
  const WeightUse& use = *find_use(node.op_type);
  // After MatMulInteger and ConvInteger, other nodes apply the scale, which ONNX Runtime names after the
  // weight.
  set_parameters(tensor, use.scales == no_input ? parameter_name(tensor, "_scale") : node.input(use.scales),
                 node.input(use.zero_points),
                 {.axis = node.integer("transB", 0) != 0 ? 0 : node.integer("axis", use.axis),
                  .group_size = node.integer("block_size", 0)});
}

}  // namespace tonnage::formats
