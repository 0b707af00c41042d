// What an ONNX graph's nodes tell about its weights: their scales, and which way round a matrix lies.
// Internal to this folder.
#pragma once

#include <map>

#include "formats/readers.hpp"

namespace tonnage::formats {

struct OnnxNode {
  std::string op_type;
  std::vector<std::string> inputs;
  std::string output;
  std::map<std::string, std::int64_t> integers;  // its attributes of that type

  [[nodiscard]] std::string input(std::size_t index) const {
    return index < inputs.size() ? inputs[index] : "";
  }
  [[nodiscard]] std::int64_t integer(const std::string& name, std::int64_t otherwise) const {
    return integers.contains(name) ? integers.at(name) : otherwise;
  }
};

// Collects a model's constants and nodes, and then describes its weights. It keeps only so many of them, and
// describes nothing if there are more.
class OnnxWeights {
public:
  // Returns whether nodes of this type tell anything.
  static bool is_telling(std::string_view op_type);

  // `location` is the constant's data file, if it has one.
  void add_constant(const Tensor& tensor, const std::string& location);
  void add_node(OnnxNode node);

  void describe(Tensor& tensor) const;

private:
  [[nodiscard]] bool has_room(std::size_t size);
  [[nodiscard]] Orientation orientation_of(const std::string& name) const;
  [[nodiscard]] std::optional<Parameter> find_parameter(const std::string& name) const;
  void set_parameters(Tensor& tensor, const std::string& scales, const std::string& zero_points,
                      Quantization quantization) const;
  void describe_packed_matrix(Tensor& tensor, const OnnxNode& node) const;
  void describe_by_names(Tensor& tensor) const;

  std::map<std::string, std::optional<Parameter>> constants_;  // empty for a name that subgraphs repeat
  std::map<std::string, Orientation> orientations_;
  std::map<std::string, OnnxNode> quantised_uses_;  // the first node that reads each name as quantised
  std::size_t size_ = 0;
};

}  // namespace tonnage::formats
