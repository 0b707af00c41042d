// Tells what became of each tensor.
#include <set>

#include "inspect/tensor_pairing.hpp"

namespace tonnage::inspect {
namespace {

class TensorComparison {
public:
  TensorComparison(Sides& sides, std::vector<FilePair>& pairs)
      : sides_(sides),
        pairs_(pairs),
        old_(tensors_in(pairs, &FilePair::old)),
        new_(tensors_in(pairs, &FilePair::fresh)),
        pairing_(pair_tensors(sides, pairs, old_, new_)) {}

  std::vector<TensorPair> run() {
    const std::set<std::size_t> in_order = find_those_in_order();
    std::vector<std::pair<std::size_t, std::size_t>>
        changed;  // each one's index in new_, and in its file's list
    for (std::size_t i = 0; i < new_.size(); ++i) {
      const auto partner = pairing_.partner_of(i);
      auto part = partner ? compare(old_[*partner], new_[i], in_order.contains(i))
                          : change_of(Change::added, new_[i]);
      FileChange& file = pairs_[new_[i].pair].change;
      if (!part) {
        ++file.unchanged_tensors;
        continue;
      }
      part->new_bytes = sides_.count_new_bytes(new_[i].bytes);
      if (part->change == Change::changed || part->change == Change::added)
        changed.emplace_back(i, file.tensors.size());
      file.tensors.push_back(*std::move(part));
    }
    for (const std::size_t i : pairing_.old_left())
      pairs_[old_[i].pair].change.tensors.push_back(change_of(Change::removed, old_[i]));

    std::vector<TensorPair> tensor_pairs;
    for (const auto& [i, listed] : changed) {
      TensorPair pair{&pairs_[new_[i].pair].change.tensors[listed], new_[i].bytes.file, &new_[i].tensor};
      if (const auto partner = pairing_.partner_of(i)) {
        pair.old_file = old_[*partner].bytes.file;
        pair.old = &old_[*partner].tensor;
      }
      tensor_pairs.push_back(pair);
    }
    return tensor_pairs;
  }

private:
  // Finds the longest sequence of tensors that kept their file and their order. Only the others count as
  // moved.
  [[nodiscard]] std::set<std::size_t> find_those_in_order() const {
    const auto old_place = [&](std::size_t i) {
      return std::pair(new_[i].pair, old_[*pairing_.partner_of(i)].tensor.offset);
    };
    std::set<std::size_t> in_order;
    const std::size_t none = new_.size();
    std::vector<std::size_t> ends;  // of the best sequence of each length
    std::vector<std::size_t> previous(new_.size(), none);
    for (std::size_t i = 0; i < new_.size(); ++i) {
      if (const auto partner = pairing_.partner_of(i); !partner || old_[*partner].pair != new_[i].pair)
        continue;
      // Shared bytes lie with their first use, which says nothing about the order of the others.
      if (new_[i].tensor.place && (new_[i].shares_bytes || old_[*pairing_.partner_of(i)].shares_bytes)) {
        in_order.insert(i);
        continue;
      }
      const std::size_t length = std::ranges::upper_bound(ends, old_place(i), {}, old_place) - ends.begin();
      if (length > 0) previous[i] = ends[length - 1];
      ends.resize(std::max(ends.size(), length + 1));
      ends[length] = i;
    }
    for (std::size_t i = ends.empty() ? none : ends.back(); i != none; i = previous[i]) in_order.insert(i);
    return in_order;
  }

  static TensorChange change_of(Change change, const PlacedTensor& one) {
    TensorChange part{{.change = change, .name = one.tensor.name, .type = one.type}};
    if (one.tensor.place) part.place = describe_place(*one.tensor.place);
    (change == Change::removed ? part.old_bytes : part.bytes) = one.tensor.size;
    return part;
  }

  std::optional<TensorChange> compare(const PlacedTensor& old, const PlacedTensor& fresh, bool is_in_order) {
    TensorChange part = change_of(Change::changed, fresh);
    part.old_bytes = old.tensor.size;
    if (old.tensor.name != part.name) part.old_name = old.tensor.name;
    if (old.type != part.type) part.old_type = old.type;
    if (old.pair != fresh.pair) part.old_file = old.bytes.file->entry->path;
    if (!sides_.have_same_bytes(old.bytes, fresh.bytes)) {
      if (fresh.tensor.dtype.empty() && old.bytes.file->is_hashed && fresh.bytes.file->is_hashed)
        part.ranges = compare_ranges(sides_, old.bytes, fresh.bytes);
      return part;
    }
    // The same integers stand for other values under other scales.
    if (!part.old_type.empty() ||
        !sides_.have_same_parameters(old.tensor, *old.bytes.file, fresh.tensor, *fresh.bytes.file))
      return part;
    // A further use of a weight has no name of its own.
    const bool has_same_name = old.stem == fresh.stem || part.old_name.empty() ||
                               (fresh.tensor.place && (old.shares_bytes || fresh.shares_bytes));
    part.change = has_same_name ? Change::moved : Change::renamed;
    return part.change == Change::moved && is_in_order ? std::nullopt : std::optional(part);
  }

  Sides& sides_;
  std::vector<FilePair>& pairs_;
  const std::vector<PlacedTensor> old_;
  const std::vector<PlacedTensor> new_;
  Pairing pairing_;
};

}  // namespace

std::vector<TensorPair> compare_tensors(Sides& sides, std::vector<FilePair>& pairs) {
  return TensorComparison(sides, pairs).run();
}

}  // namespace tonnage::inspect
