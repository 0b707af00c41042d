// Tells which tensor of an old file each tensor of a new one is, and what became of it.
#include <set>

#include <re2/re2.h>

#include "inspect/inspection.hpp"
#include "inspect/pairing.hpp"
#include "inspect/side.hpp"

namespace tonnage::inspect {
namespace {

using formats::Tensor;
using TensorKey = std::optional<std::string>;

// ExecuTorch names a tensor by its SHA-256, or only by its position. The stem is what survives a change.
std::string stem_of(const Tensor& tensor) {
  static const RE2 passing_part("[0-9a-f]{64}|#[0-9]+", RE2::Latin1);
  std::string stem = tensor.name;
  RE2::GlobalReplace(&stem, passing_part, "#");
  return stem;
}

bool has_lasting_name(const Tensor& tensor) {
  return stem_of(tensor) == tensor.name;
}

const Tensor& tensor_at(const Side& side, std::size_t index) {
  return side.file().table.tensors[index];
}

// A fingerprint may cost a download, so only sizes that both sides have left get one.
std::set<std::uint64_t> sizes_left_on_both(const Pairing& pairing, const Side& before, const Side& after) {
  std::set<std::uint64_t> old_sizes;
  std::set<std::uint64_t> common;
  for (const std::size_t index : pairing.old_left()) old_sizes.insert(tensor_at(before, index).size);
  for (const std::size_t index : pairing.new_left()) {
    if (const std::uint64_t size = tensor_at(after, index).size; old_sizes.contains(size))
      common.insert(size);
  }
  return common;
}

void pair_unchanged_namesakes(Pairing& pairing, Side& before, Side& after) {
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (const std::size_t index : pairing.old_left()) by_name.emplace(tensor_at(before, index).name, index);
  for (const std::size_t index : pairing.new_left()) {
    const Tensor& tensor = tensor_at(after, index);
    const auto found = by_name.find(tensor.name);
    if (found != by_name.end() &&
        have_same_bytes(before, span_of(tensor_at(before, found->second)), after, span_of(tensor)))
      pairing.pair(found->second, index);
  }
}

Pairing pair_tensors(Side& before, Side& after) {
  Pairing pairing(before.file().table.tensors.size(), after.file().table.tensors.size());
  const auto pair_by = [&](const std::function<TensorKey(Side&, const Tensor&)>& key) {
    pairing.pair_by([&](std::size_t i) { return key(before, tensor_at(before, i)); },
                    [&](std::size_t i) { return key(after, tensor_at(after, i)); });
  };
  pair_by(
      [](Side&, const Tensor& one) { return has_lasting_name(one) ? TensorKey(one.name) : std::nullopt; });
  pair_unchanged_namesakes(pairing, before, after);
  const std::set<std::uint64_t> sizes = sizes_left_on_both(pairing, before, after);
  pair_by([&](Side& side, const Tensor& one) {
    return sizes.contains(one.size) ? TensorKey(side.fingerprint(span_of(one)).hex()) : std::nullopt;
  });
  pair_by([](Side&, const Tensor& one) { return one.name; });
  pair_by([](Side&, const Tensor& one) { return fmt::format("{} {}", one.size, stem_of(one)); });
  // A stem of nothing but a hash says too little to pair tensors of different sizes.
  pair_by(
      [](Side&, const Tensor& one) { return stem_of(one) == "#" ? std::nullopt : TensorKey(stem_of(one)); });
  return pairing;
}

// The most tensors that kept their order. The others moved; these were at most shifted by them.
std::set<std::size_t> find_those_in_order(const Pairing& pairing, const Side& before, std::size_t count) {
  const auto old_offset = [&](std::size_t index) {
    return tensor_at(before, *pairing.partner_of(index)).offset;
  };
  std::vector<std::size_t> ends;  // of the best sequence of each length
  std::vector<std::size_t> previous(count, count);
  for (std::size_t i = 0; i < count; ++i) {
    if (!pairing.partner_of(i)) continue;
    const std::size_t length = std::ranges::upper_bound(ends, old_offset(i), {}, old_offset) - ends.begin();
    if (length > 0) previous[i] = ends[length - 1];
    ends.resize(std::max(ends.size(), length + 1));
    ends[length] = i;
  }
  std::set<std::size_t> in_order;
  for (std::size_t i = ends.empty() ? count : ends.back(); i < count; i = previous[i]) in_order.insert(i);
  return in_order;
}

PartChange change_of(Change change, const Tensor& tensor) {
  PartChange part{.change = change, .name = tensor.name, .type = describe_type(tensor.dtype, tensor.shape)};
  (change == Change::removed ? part.old_bytes : part.bytes) = tensor.size;
  return part;
}

std::optional<PartChange> compare_pair(Side& before, const Tensor& old, Side& after, const Tensor& tensor,
                                       bool is_in_order) {
  PartChange part = change_of(Change::changed, tensor);
  part.old_bytes = old.size;
  if (old.name != tensor.name) part.old_name = old.name;
  if (old.dtype != tensor.dtype || old.shape != tensor.shape)
    part.old_type = describe_type(old.dtype, old.shape);
  if (!have_same_bytes(before, span_of(old), after, span_of(tensor))) {
    if (tensor.dtype.empty()) part.ranges = compare_ranges(before, span_of(old), after, span_of(tensor));
    return part;
  }
  if (!part.old_type.empty()) return part;
  part.change = stem_of(old) == stem_of(tensor) ? Change::moved : Change::renamed;
  return part.change == Change::moved && is_in_order ? std::nullopt : std::optional(part);
}

}  // namespace

void compare_tensors(Side& before, Side& after, const DigestSet& known, FileChange& change) {
  const std::vector<Tensor>& tensors = after.file().table.tensors;
  const Pairing pairing = pair_tensors(before, after);
  const std::set<std::size_t> in_order = find_those_in_order(pairing, before, tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const auto partner = pairing.partner_of(i);
    auto part =
        partner ? compare_pair(before, tensor_at(before, *partner), after, tensors[i], in_order.contains(i))
                : change_of(Change::added, tensors[i]);
    if (!part) {
      ++change.unchanged_tensors;
      continue;
    }
    part->new_bytes = count_new_bytes(after.file(), span_of(tensors[i]), known);
    change.tensors.push_back(*std::move(part));
  }
  for (const std::size_t index : pairing.old_left())
    change.tensors.push_back(change_of(Change::removed, tensor_at(before, index)));
}

}  // namespace tonnage::inspect
