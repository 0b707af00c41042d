// A blob is a header, a FlatBuffer with the graph, and constant data. Early ones are only the FlatBuffer.
#include "formats/xnnpack.hpp"

#include <array>
#include <set>

#include "formats/flat_buffer.hpp"

namespace tonnage::formats {
namespace {

// The field numbers of each table.
namespace xnn {
enum Graph { nodes = 1, values, inline_constants = 6, constants = 8 };
enum Node { node_kind, node, debug_handle };
enum FullyConnected { matrix = 1, flags = 4 };
enum Convolution { filter = 16 };
enum Value { value_kind, value };
enum Tensor { datatype, dims = 2, constant_index, id = 6 };
enum QuantizedTensor { tensor, parameters_kind, parameters };
enum PerTensor { scale, zero_point };
enum PerChannel { scales, channel_dim, channel_scales_index };
enum PerGroup { group_size = 2, bf16_scales, group_scales_index };
enum Constant { offset, size, key };
enum Buffer { storage };
}  // namespace xnn

// The index is the node's number in the schema's union.
constexpr auto xnnpack_nodes = std::to_array<std::string_view>({
    // clang-format off
    "none", "add", "fully_connected", "softmax", "sigmoid", "static_transpose", "clamp", "conv2d", "div",
    "static_resize_bilinear2d", "static_constant_pad", "avg_pooling2d", "minimum", "depthwise_conv2d",
    "max_pooling2d", "multiply", "subtract", "floor", "convert", "global_avg_pooling2d", "static_reshape",
    "arg_max_pooling2d", "square_root", "ceiling", "hardswish", "leaky_relu", "maximum", "negate", "square",
    "elu", "abs", "prelu", "concatenate2", "concatenate3", "concatenate4", "static_slice",
    "scaled_dot_product_attention", "batch_matrix_multiply", "concatenate5", "conv_transpose2d",
    "reciprocal_square_root", "log", "gelu", "tanh", "exp", "sin", "copy", "cos", "approx_gelu",
    "depth_to_space2d", "static_mean",
    // clang-format on
});

// The index is XNNPACK's number for the type. Packed f32 has a layout of its own, and so no name.
constexpr auto xnnpack_dtypes = std::to_array<std::string_view>(
    {"", "f32", "f16", "i8", "u8", "i32", "i8", "i32", "i4", "i8", "i4", "", "i32", "", "bf16"});

// Returns the fields of a node that may refer to weights, each with its role.
std::vector<std::pair<int, std::string_view>> weight_fields(std::string_view node) {
  static const std::set<std::string_view> convolutions = {"conv2d", "depthwise_conv2d", "conv_transpose2d"};
  static const std::set<std::string_view> binary = {
      "add", "subtract", "multiply", "div", "minimum", "maximum", "prelu", "batch_matrix_multiply"};
  if (node == "fully_connected") return {{xnn::matrix, "weight"}, {xnn::matrix + 1, "bias"}};
  if (convolutions.contains(node)) return {{xnn::filter, "weight"}, {xnn::filter + 1, "bias"}};
  if (binary.contains(node)) return {{0, "left"}, {1, "right"}};
  return {};
}

// Where a blob's parts are in the file.
struct BlobLayout {
  std::uint64_t graph_offset;
  std::uint64_t graph_size;
  std::uint64_t constants_offset;
  std::uint64_t end;
};

BlobLayout read_blob_layout(Input& input, const Tensor& blob) {
  constexpr std::uint64_t header_size = 30;
  const std::string magic = blob.size < header_size ? "" : input.read(blob.offset + 4, 4);
  if (magic == "XN00" || magic == "XN01") return {blob.offset, blob.size, blob.end(), blob.end()};
  if (magic != "XH00") throw Malformed("its header is of an unknown version");
  const auto at = [&](std::uint64_t position) { return input.number<std::uint32_t>(blob.offset + position); };
  const BlobLayout layout{blob.offset + at(10), at(14), blob.offset + at(18), blob.end()};
  if (layout.graph_offset + layout.graph_size > layout.end) throw Malformed("it ends early");
  return layout;
}

struct XnnpackGraph {
  Counts nodes;
  std::vector<XnnpackWeights> weights;  // in the order of the nodes
};

class XnnpackReader {
public:
  XnnpackReader(Input& input, const BlobLayout& layout)
      : layout_(layout), bytes_(input.read(layout.graph_offset, layout.graph_size)) {}

  XnnpackGraph read() {
    for (std::uint64_t i = 0; i < root_.count(xnn::values); ++i) read_value(root_.child_at(xnn::values, i));
    for (std::uint64_t i = 0; i < root_.count(xnn::nodes); ++i) read_node(root_.child_at(xnn::nodes, i));
    for (auto& [id, tensor] : constants_) {
      if (claimed_.contains(id)) continue;
      XnnpackWeights unclaimed{"constant"};
      add_weight(std::move(tensor), "value", unclaimed.tensors);
      graph_.weights.push_back(std::move(unclaimed));
    }
    return std::move(graph_);
  }

private:
  void read_value(const FlatTable& entry) {
    constexpr std::uint8_t quantized_kind = 2;
    const bool is_quantized = entry.number<std::uint8_t>(xnn::value_kind) == quantized_kind;
    const FlatTable outer = entry.child(xnn::value);
    const FlatTable value = is_quantized ? outer.child(xnn::tensor) : outer;
    const auto index = value.number<std::uint32_t>(xnn::constant_index);
    if (index == 0) return;
    Tensor tensor = locate_constant(index);
    if (const auto type = value.number<std::uint16_t>(xnn::datatype); type < xnnpack_dtypes.size())
      tensor.dtype = xnnpack_dtypes[type];
    if (!tensor.dtype.empty()) tensor.shape = value.dimensions<std::uint32_t>(xnn::dims);
    check_rank(tensor.shape.size());
    if (tensor.dtype == "i4" && !tensor.shape.empty()) {
      tensor.coding = Coding::biased;
      tensor.bias = 8;
      tensor.padded_row = tensor.shape.back() + tensor.shape.back() % 2;
    }
    if (is_quantized) read_quantization(outer, tensor);
    check_tensor_count(constants_.size() + 1);
    constants_.emplace(value.number<std::uint32_t>(xnn::id), std::move(tensor));
  }

  [[nodiscard]] Tensor locate_constant(std::uint32_t index) const {
    if (root_.count(xnn::constants) == 0) {
      const auto bytes = root_.child_at(xnn::inline_constants, index).vector(xnn::storage);
      return {.offset = layout_.graph_offset + bytes.offset, .size = bytes.count};
    }
    const FlatTable constant = root_.child_at(xnn::constants, index);
    Tensor tensor{.name = constant.text(xnn::key), .size = constant.number<std::uint64_t>(xnn::size)};
    if (!tensor.name.empty()) return tensor;
    const auto offset = constant.number<std::uint64_t>(xnn::offset);
    const std::uint64_t room = layout_.end - std::min(layout_.end, layout_.constants_offset);
    if (offset > room || tensor.size > room - offset) throw Malformed("a constant lies outside it");
    tensor.offset = layout_.constants_offset + offset;
    return tensor;
  }

  void read_quantization(const FlatTable& value, Tensor& tensor) const {
    enum Kind : std::uint8_t { per_channel = 1, per_tensor = 2, per_group = 4 };
    const FlatTable found = value.child(xnn::parameters);
    Quantization quantization;
    switch (value.number<std::uint8_t>(xnn::parameters_kind)) {
      case per_tensor:
        quantization.scales.number = found.number<float>(xnn::scale);
        quantization.zero_points.number = found.number<std::int32_t>(xnn::zero_point);
        break;
      case per_channel:
        quantization.axis = found.number<std::int32_t>(xnn::channel_dim);
        quantization.scales = locate_scales(found, xnn::channel_scales_index, "f32");
        break;
      case per_group:
        // The channels are the rows, and each group is a part of a row.
        if (found.number<std::int32_t>(xnn::channel_dim) != 0) tensor.coding = Coding::unknown;
        quantization.axis = 1;
        quantization.group_size = found.number<std::int32_t>(xnn::group_size);
        quantization.scales = locate_scales(found, xnn::group_scales_index, "bf16");
        break;
      default: tensor.coding = Coding::unknown; return;
    }
    tensor.quantization = std::make_shared<Quantization>(std::move(quantization));
  }

  // Scales are a constant of their own, or in earlier exports a list inside the graph.
  [[nodiscard]] Parameter locate_scales(const FlatTable& found, int index_field, std::string dtype) const {
    const bool is_bf16 = dtype == "bf16";
    const std::uint64_t width = is_bf16 ? 2 : 4;
    if (const auto index = found.number<std::uint32_t>(index_field); index != 0) {
      Tensor scales = locate_constant(index);
      scales.dtype = std::move(dtype);
      scales.shape = {static_cast<std::int64_t>(scales.size / width)};
      return {.array = scales, .is_missing = !scales.name.empty()};
    }
    if (is_bf16 && found.count(xnn::bf16_scales) > 0)
      return {.array = flat_array(found, xnn::bf16_scales, "bf16", 2, layout_.graph_offset)};
    return {.array = flat_array(found, xnn::scales, "f32", 4, layout_.graph_offset)};
  }

  void read_node(const FlatTable& entry) {
    constexpr std::uint32_t no_debug_handle = 65535;
    constexpr std::uint32_t transposed_flag = 1;
    const auto kind = entry.number<std::uint8_t>(xnn::node_kind);
    XnnpackWeights weights{kind < xnnpack_nodes.size() ? std::string(xnnpack_nodes[kind])
                                                       : fmt::format("node {}", kind)};
    ++graph_.nodes[weights.node];
    if (const auto handle = entry.number<std::uint32_t>(xnn::debug_handle); handle != no_debug_handle)
      weights.source_position = handle;
    const FlatTable node = entry.child(xnn::node);
    for (const auto& [field, role] : weight_fields(weights.node)) {
      const auto id = node.number<std::uint32_t>(field);
      if (!constants_.contains(id)) continue;
      Tensor constant = constants_.at(id);
      check_tensor_count(++use_count_);
      if (weights.node == "fully_connected" && field == xnn::matrix) {
        const bool is_transposed = (node.number<std::uint32_t>(xnn::flags) & transposed_flag) != 0;
        constant.orientation = is_transposed ? Orientation::inputs_first : Orientation::outputs_first;
      }
      add_weight(std::move(constant), std::string(role),
                 claimed_.insert(id).second ? weights.tensors : weights.reused);
    }
    if (!weights.tensors.empty() || !weights.reused.empty()) graph_.weights.push_back(std::move(weights));
  }

  // Scales that are a constant of their own are listed beside their weight.
  void add_weight(Tensor tensor, const std::string& role, std::vector<Tensor>& list) const {
    std::optional<Tensor> scales = tensor.quantization ? tensor.quantization->scales.array : std::nullopt;
    tensor.place = Place{.role = role};
    list.push_back(std::move(tensor));
    if (!scales || (scales->name.empty() && scales->offset < layout_.constants_offset)) return;
    scales->place = Place{.role = role + "_scales"};
    list.push_back(*std::move(scales));
  }

  const BlobLayout layout_;
  StringInput bytes_;
  FlatBuffer buffer_{bytes_};
  const FlatTable root_ = buffer_.root();
  std::map<std::uint32_t, Tensor> constants_;  // by id
  std::set<std::uint32_t> claimed_;            // the ids that a node has read
  std::size_t use_count_ = 0;
  XnnpackGraph graph_;
};

}  // namespace

XnnpackDelegates::XnnpackDelegates(Input& input, TableBuilder& table)
    : input_(input), table_(table), bytes_left_(std::min(input.size(), 128 * mib)) {}

void XnnpackDelegates::add_call(const Tensor& blob) {
  const auto [found, is_new] = nodes_.try_emplace(blob.offset);
  Counts& nodes = found->second;
  table_.try_to_read("an XNNPACK graph",
                     [&, is_first = is_new] { is_first ? read_blob(blob, nodes) : repeat_weights(blob); });
  for (const auto& [name, count] : nodes) table_.count_operator(std::string(xnnpack_backend), name, count);
}

void XnnpackDelegates::read_blob(const Tensor& blob, Counts& nodes) {
  const BlobLayout layout = read_blob_layout(input_, blob);
  if (layout.graph_size > bytes_left_) throw Malformed("the graphs are too large");
  bytes_left_ -= layout.graph_size;
  XnnpackGraph graph = XnnpackReader(input_, layout).read();
  nodes = std::move(graph.nodes);
  for (XnnpackWeights& weights : graph.weights) {
    check_tensor_count(weight_count_ += weights.tensors.size() + weights.reused.size());
    for (const Tensor& tensor : weights.tensors) {
      if (!tensor.name.empty()) continue;
      std::uint64_t& end = graph_ends_.emplace(blob.offset, blob.end()).first->second;
      end = std::min(end, tensor.offset);
    }
    weights_.push_back(weights);
  }
  blob_weights_[blob.offset] = std::move(graph.weights);
}

// Equal blobs are stored once, and each call uses their weights in other places.
void XnnpackDelegates::repeat_weights(const Tensor& blob) {
  if (!blob_weights_.contains(blob.offset)) return;
  for (const XnnpackWeights& weights : blob_weights_.at(blob.offset)) {
    check_tensor_count(weight_count_ += weights.tensors.size() + weights.reused.size());
    XnnpackWeights again{weights.node, weights.source_position, {}, weights.tensors};
    again.reused.insert(again.reused.end(), weights.reused.begin(), weights.reused.end());
    weights_.push_back(std::move(again));
  }
}

void XnnpackDelegates::end_method(const std::string& method) {
  std::map<std::string, std::vector<XnnpackWeights>> by_node;
  for (XnnpackWeights& weights : std::exchange(weights_, {}))
    by_node[weights.node].push_back(std::move(weights));
  for (auto& [node, uses] : by_node) {
    // Partitioning reorders parallel branches, and does so differently once they are quantised.
    if (std::ranges::all_of(uses, [](const auto& use) { return use.source_position.has_value(); }))
      std::ranges::stable_sort(uses, {}, &XnnpackWeights::source_position);
    const auto total = static_cast<std::uint32_t>(uses.size());
    for (std::uint32_t number = 0; number < total; ++number) {
      for (std::vector<Tensor>* list : {&uses[number].tensors, &uses[number].reused}) {
        for (Tensor& tensor : *list) {
          tensor.place = Place{fmt::format("{}/{}", method, node), tensor.place->role, number, total};
          if (!tensor.name.empty()) {
            table_.add_named_weight(std::move(tensor));
          } else if (list == &uses[number].reused) {
            table_.add_further_use(std::move(tensor));
          } else {
            tensor.name = describe_place(*tensor.place);
            table_.add(std::move(tensor));
          }
        }
      }
    }
  }
}

void XnnpackDelegates::shorten_blobs() {
  table_.for_each_tensor([&](Tensor& blob) {
    blob.is_graph = !blob.place && blob_weights_.contains(blob.offset);
    if (blob.place || !graph_ends_.contains(blob.offset)) return;
    blob.trailing_size = blob.end() - std::min(blob.end(), graph_ends_.at(blob.offset));
    blob.size -= blob.trailing_size;
  });
}

}  // namespace tonnage::formats
