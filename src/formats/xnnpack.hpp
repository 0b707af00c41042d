// The graphs inside the blobs of ExecuTorch's XNNPACK delegate. Internal to this folder.
#pragma once

#include "formats/readers.hpp"

namespace tonnage::formats {

// The constants that one node reads.
struct XnnpackWeights {
  std::string node;
  // The node's position in the model before it was partitioned, if the exporter recorded that.
  std::optional<std::uint32_t> source_position;
  // Each has a place with only its role set. One with a name is the named data with that key, and any other
  // is inside the blob, at an offset that counts from the start of the file.
  std::vector<Tensor> tensors;
  std::vector<Tensor> reused;  // likewise, for those that an earlier node read too
};

// Adds the nodes and weights of a program's XNNPACK delegates to its table. It reads graphs, and none of the
// weights that follow them.
class XnnpackDelegates {
public:
  XnnpackDelegates(Input& input, TableBuilder& table);

  // A blob that cannot be read stays a blob, and becomes the table's problem.
  void add_call(const Tensor& blob);

  // Lists the weights of the calls since the last method, each with its place in this one.
  void end_method(const std::string& method);

  // Makes each blob that holds weights end where they begin, so that no byte is listed twice.
  void shorten_blobs();

private:
  void read_blob(const Tensor& blob, Counts& nodes);
  void repeat_weights(const Tensor& blob);

  Input& input_;
  TableBuilder& table_;
  std::uint64_t bytes_left_;  // for graphs, since blobs may overlap
  std::size_t weight_count_ = 0;
  std::map<std::uint64_t, Counts> nodes_;              // by the blob's offset
  std::map<std::uint64_t, std::uint64_t> graph_ends_;  // likewise, for the blobs that hold weights
  std::map<std::uint64_t, std::vector<XnnpackWeights>> blob_weights_;  // likewise, for those that were read
  std::vector<XnnpackWeights> weights_;                                // of the current method
};

}  // namespace tonnage::formats
