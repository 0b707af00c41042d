// One tensor of a model file: where its bytes are, and what numbers they stand for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace tonnage::formats {

// How a tensor's elements are written.
enum class Coding {
  plain,    // little-endian, or two to a byte with the first in the low half
  varints,  // as protobuf writes a list of integers
  biased,   // unsigned, after the tensor's `bias` was added
  unknown,  // sparse, or quantised in a way that tonnage cannot undo
};

// Which dimension of a weight matrix comes first. Quantisers often transpose a matrix and keep its name.
enum class Orientation { unknown, inputs_first, outputs_first };

// Where a graph uses a weight. It identifies a weight whose name is only a hash or a serial number.
struct Place {
  std::string node;          // the method and the kind of node, such as "forward/fully_connected"
  std::string role;          // such as "weight" or "bias"
  std::uint32_t number = 0;  // the node's position among the method's nodes of its kind that have weights
  std::uint32_t total = 0;   // how many such nodes there are
};

// Returns a name such as "forward/fully_connected#3.weight".
inline std::string describe_place(const Place& place) {
  return place.node + "#" + std::to_string(place.number) + "." + place.role;
}

struct Quantization;

struct Tensor {
  std::string name;   // "#N" in it is a position, which may stand for another tensor tomorrow
  std::string dtype;  // empty for a blob whose type and shape the file does not give
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::vector<std::int64_t> strides;  // in elements; empty for the usual order, without gaps

  Coding coding = Coding::plain;
  std::int32_t bias = 0;
  std::uint64_t padded_row = 0;  // the elements that each row takes, if rows are padded
  std::shared_ptr<const Quantization> quantization;
  Orientation orientation = Orientation::unknown;
  std::optional<Place> place;
  std::string float_name;  // what it was called before a quantiser renamed it
  // This many bytes after the tensor are cut together with it: the weights inside a delegate's blob.
  std::uint64_t trailing_size = 0;
  bool is_graph = false;  // it is a delegate's blob, whose weights are listed on their own

  [[nodiscard]] std::uint64_t end() const { return offset + size; }

  // Tensors are equal if they list the same bytes in the same way, whatever a graph adds.
  bool operator==(const Tensor& other) const {
    return std::tie(name, dtype, shape, offset, size, strides) ==
           std::tie(other.name, other.dtype, other.shape, other.offset, other.size, other.strides);
  }
};

// The scales or the zero points of a quantised tensor: one number for all elements, or an array in a file.
struct Parameter {
  double number = 0;
  std::optional<Tensor> array;
  std::string file;         // of the array, from the quantised tensor's directory; empty for the same file
  bool is_missing = false;  // the array is named data that no file has been found to hold
};

// An element stands for (element - zero point) * scale.
struct Quantization {
  Parameter scales;
  Parameter zero_points;
  // Without a group size, each index along `axis` has its own parameters. With one, each run of that many
  // elements along `axis` has. A parameter with a single number applies to the whole tensor.
  std::int64_t axis = 0;
  std::int64_t group_size = 0;
};

}  // namespace tonnage::formats
