// ONNX: one protobuf message, with the weights inside it or in files beside it.
#include <array>
#include <functional>

#include <protozero/pbf_reader.hpp>

#include "base/text.hpp"
#include "formats/onnx_weights.hpp"

namespace tonnage::formats {
namespace {

// The index is ONNX's number for the type.
constexpr std::array<std::string_view, 25> onnx_dtypes = {
    "undefined",   "f32",     "u8",          "i8",  "u16", "i16", "i32",    "i64",  "string",
    "bool",        "f16",     "f64",         "u32", "u64", "c64", "c128",   "bf16", "f8_e4m3",
    "f8_e4m3fnuz", "f8_e5m2", "f8_e5m2fnuz", "u4",  "i4",  "f4",  "f8_e8m0"};

// The field numbers of each message.
enum class ModelField { graph = 7, function = 25 };
enum class FunctionField { node = 7 };
enum class GraphField { node = 1, initializer = 5 };
enum class NodeField { input = 1, output = 2, op_type = 4, attribute = 5 };
enum class AttributeField { name = 1, integer = 3, tensor = 5, graph = 6, graphs = 11 };
enum class TensorField {
  dims = 1,
  data_type = 2,
  float_data = 4,
  int32_data = 5,
  string_data = 6,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14,
};

struct ProtoField {
  std::uint64_t offset = 0;  // of its value
  std::uint64_t end = 0;
  std::optional<std::uint64_t> varint;
};

// This walks the large messages and skips their weights unread, since protozero needs a message in memory.
class OnnxReader {
public:
  OnnxReader(Input& input, TableBuilder& table) : input_(input), table_(table) {}

  void read_model() {
    for_each<ModelField>({0, input_.size()}, [&](ModelField number, const ProtoField& field) {
      is_in_function_ = number == ModelField::function;
      if (number == ModelField::graph) read_graph(field, 0);
      if (number != ModelField::function) return;
      for_each<FunctionField>(field, [&](FunctionField kind, const ProtoField& value) {
        if (kind == FunctionField::node) read_node(value, 0);
      });
    });
    table_.for_each_tensor([&](Tensor& tensor) { weights_.describe(tensor); });
  }

private:
  void read_graph(const ProtoField& graph, int depth) {
    if (depth > 32) throw Malformed("its graphs are nested too deeply");
    for_each<GraphField>(graph, [&](GraphField number, const ProtoField& field) {
      if (number == GraphField::initializer) read_tensor(field, nullptr);
      if (number == GraphField::node) read_node(field, depth);
    });
  }

  void read_node(const ProtoField& message, int depth) {
    constexpr std::size_t most_parts = 8;  // no node that tells about weights has more inputs or attributes
    OnnxNode node;
    ProtoField output;
    std::vector<ProtoField> inputs;
    for_each<NodeField>(message, [&](NodeField number, const ProtoField& field) {
      if (number == NodeField::input && inputs.size() < most_parts) inputs.push_back(field);
      if (number == NodeField::output) output = field;
      if (number == NodeField::op_type) node.op_type = label(field);
      if (number != NodeField::attribute) return;
      const auto [name, integer] = read_attribute(field, output, depth);
      if (integer && node.integers.size() < most_parts)
        node.integers[label(name)] = static_cast<std::int64_t>(*integer);
    });
    // A function's body counts as one operator where it is called, and its names are its own.
    if (is_in_function_) return;
    table_.count_operator("", node.op_type);
    if (!OnnxWeights::is_telling(node.op_type)) return;
    node.output = label(output, max_name_size);
    for (const ProtoField& input : inputs) node.inputs.push_back(label(input, max_name_size));
    weights_.add_node(std::move(node));
  }

  // Returns the field with the attribute's name, and its value if that is an integer.
  std::pair<ProtoField, std::optional<std::uint64_t>> read_attribute(const ProtoField& attribute,
                                                                     const ProtoField& output, int depth) {
    std::pair<ProtoField, std::optional<std::uint64_t>> found;
    for_each<AttributeField>(attribute, [&](AttributeField kind, const ProtoField& value) {
      if (kind == AttributeField::name) found.first = value;
      if (kind == AttributeField::integer) found.second = value.varint;
      if (kind == AttributeField::tensor) read_tensor(value, &output);
      if (kind == AttributeField::graph || kind == AttributeField::graphs) read_graph(value, depth + 1);
    });
    return found;
  }

  // For a node's constant, `output` is the field that holds the node's output name.
  void read_tensor(const ProtoField& message, const ProtoField* output) {
    Tensor tensor{.dtype = std::string(onnx_dtypes.front()), .offset = message.end};
    std::unordered_map<std::string, std::string> external;
    bool is_external = false;
    for_each<TensorField>(message, [&](TensorField number, const ProtoField& field) {
      const std::uint64_t value = field.varint.value_or(0);
      switch (number) {
        case TensorField::dims: return read_dimensions(field, tensor.shape);
        case TensorField::data_type:
          tensor.dtype =
              value < onnx_dtypes.size() ? std::string(onnx_dtypes[value]) : fmt::format("type {}", value);
          return;
        case TensorField::name: tensor.name = bytes(field); return;
        case TensorField::external_data: return read_external_key(field, external);
        case TensorField::data_location: is_external = value == 1; return;
        case TensorField::int32_data:
        case TensorField::int64_data:
        case TensorField::uint64_data: tensor.coding = Coding::varints; [[fallthrough]];
        case TensorField::float_data:
        case TensorField::string_data:
        case TensorField::raw_data:
        case TensorField::double_data:
          // A list in several fields has their keys among its elements.
          if (tensor.size > 0) tensor.coding = Coding::unknown;
          tensor.offset = std::min(tensor.offset, field.offset);
          tensor.size = field.end - tensor.offset;
      }
    });
    if (output != nullptr) tensor.name = label(*output, max_name_size + 1);
    if (is_external) {
      tensor.offset = parse_unsigned(external["offset"]).value_or(0);
      tensor.size = parse_unsigned(external["length"]).value_or(ExternalTensor::to_the_end);
    }
    weights_.add_constant(tensor, is_external ? external["location"] : "");
    if (is_external) return table_.add_external(external["location"], std::move(tensor));
    // A graph has hundreds of tiny constants, which are shapes and indexes rather than weights.
    if (output == nullptr || tensor.size >= 256) table_.add(std::move(tensor));
  }

  // The field holds one number or several packed ones, and its bytes are varints either way.
  void read_dimensions(const ProtoField& field, std::vector<std::int64_t>& shape) {
    for (std::uint64_t position = field.offset; position < field.end && shape.size() <= max_rank;)
      shape.push_back(static_cast<std::int64_t>(varint(position)));
  }

  void read_external_key(const ProtoField& field, std::unordered_map<std::string, std::string>& keys) {
    const std::string message = bytes(field);
    std::array<std::string, 2> key_and_value;
    for (protozero::pbf_reader reader(message); reader.next();) {
      if (reader.tag() > 2 || reader.wire_type() != protozero::pbf_wire_type::length_delimited) return;
      const auto index = reader.tag() - 1;
      key_and_value[index] = reader.get_string();
    }
    if (keys.size() < 8) keys[key_and_value[0]] = key_and_value[1];
  }

  template <typename Number>
  void for_each(const ProtoField& message, const std::function<void(Number, const ProtoField&)>& visit) {
    using protozero::pbf_wire_type;
    for (std::uint64_t position = message.offset; position < message.end;) {
      if (fields_left_-- == 0) throw Malformed("it has too many fields");
      const std::uint64_t key = varint(position);
      ProtoField field{.offset = position};
      std::uint64_t size = 0;
      switch (static_cast<pbf_wire_type>(key & 7)) {
        case pbf_wire_type::varint: field.varint = varint(position); break;
        case pbf_wire_type::fixed32: size = 4; break;
        case pbf_wire_type::fixed64: size = 8; break;
        case pbf_wire_type::length_delimited:
          size = varint(position);
          field.offset = position;
          break;
        default: throw Malformed("it is not a protobuf message");
      }
      if (position > message.end || size > message.end - position) throw Malformed("it ends early");
      field.end = position += size;
      visit(static_cast<Number>(std::min<std::uint64_t>(key >> 3, INT32_MAX)), field);
    }
  }

  // Reads a byte at a time, because what follows may be weights.
  std::uint64_t varint(std::uint64_t& position) {
    std::array<char, protozero::max_varint_length> encoded{};
    for (char& byte : encoded) {
      byte = input_.number<char>(position++);
      if ((byte & 0x80) == 0) break;
    }
    const char* start = encoded.data();
    return protozero::decode_varint(&start, start + encoded.size());
  }

  std::string bytes(const ProtoField& field) {
    return input_.read(field.offset, field.end - field.offset, max_name_size);
  }

  // Reads at most the first `most` bytes, so that a long name does not cost the whole table.
  std::string label(const ProtoField& field, std::uint64_t most = max_label_size) {
    return input_.read(field.offset, std::min(field.end - field.offset, most));
  }

  Input& input_;
  TableBuilder& table_;
  OnnxWeights weights_;
  bool is_in_function_ = false;
  // Weights that merely parse as tiny fields would otherwise be walked to their end.
  std::uint64_t fields_left_ = std::min<std::uint64_t>(4'000'000, 500'000 + input_.size() / kib);
};

}  // namespace

void read_onnx(Input& input, TableBuilder& table) {
  try {
    OnnxReader(input, table).read_model();
  } catch (const protozero::exception&) {
    throw Malformed("it is not a protobuf message");
  }
}

}  // namespace tonnage::formats
