// Tells which old tensor each new one is. Internal to this folder, and for one thread at a time.
#pragma once

#include "inspect/pairing.hpp"
#include "inspect/side.hpp"

namespace tonnage::inspect {

// A tensor of a file that is being compared.
struct PlacedTensor {
  const formats::Tensor& tensor;
  FileRange bytes;
  std::size_t pair;  // the index of its FilePair
  std::string type;
  std::string stem;          // its name, with "#" for each part that may change from export to export
  std::uint64_t serial = 0;  // its order among the tensors of its stem
  bool has_exporters_number = false;  // the stem leaves out a number that an exporter made up
  bool shares_bytes = false;          // the file lists the same bytes for another use too

  [[nodiscard]] bool has_lasting_name() const { return stem == tensor.name; }
};

std::vector<PlacedTensor> tensors_in(const std::vector<FilePair>& pairs, const File* FilePair::*side);

Pairing pair_tensors(Sides& sides, const std::vector<FilePair>& pairs, const std::vector<PlacedTensor>& old,
                     const std::vector<PlacedTensor>& fresh);

}  // namespace tonnage::inspect
