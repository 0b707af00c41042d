// An ONNX model may keep its weights in data files beside it. Without them it cannot be loaded, so nothing
// may part the two unnoticed.
#pragma once

#include <string>
#include <vector>

#include "store/format/root.hpp"
#include "store/local/source.hpp"

namespace tonnage::inspect {

struct DataFileUse {
  std::string model;     // a path in a tree
  std::string location;  // as the model gives it, relative to its own directory
  std::uint64_t least_size = 0;

  // Whether `tree` has the data file, and that is long enough.
  [[nodiscard]] bool is_met_by(const store::Tree& tree) const;

  // Such as "'m.onnx' keeps its weights in 'm.data'".
  [[nodiscard]] std::string describe() const;
};

// What the models among these local files need.
std::vector<DataFileUse> find_data_files(const store::Source& source);

// What the models that `only` picks from a stored version need of it. Throws ErrorKind::usage if `only`
// leaves one of those files out.
std::vector<DataFileUse> require_data_files(const store::Store& store, const store::Root& root,
                                            const std::vector<std::string>& only);

}  // namespace tonnage::inspect
