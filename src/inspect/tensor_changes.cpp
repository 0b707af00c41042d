// Tells which old tensor each new one is, and what became of it.
#include <set>

#include <re2/re2.h>

#include "inspect/inspection.hpp"
#include "inspect/pairing.hpp"
#include "inspect/side.hpp"

namespace tonnage::inspect {
namespace {

struct PlacedTensor {
  PlacedTensor(const formats::Tensor& found, const File& file, std::size_t pair_index)
      : tensor(found),
        bytes{&file, span_of(found)},
        pair(pair_index),
        type(describe_type(found)),
        stem(found.name) {
    static const RE2 passing_part("[0-9a-f]{64}|#[0-9]+", RE2::Latin1);
    RE2::GlobalReplace(&stem, passing_part, "#");
  }

  [[nodiscard]] bool has_lasting_name() const { return stem == tensor.name; }

  const formats::Tensor& tensor;
  FileRange bytes;
  std::size_t pair;  // the index of its FilePair
  std::string type;
  // The name without its SHA-256 or position. ExecuTorch puts those in many names, and they change with the
  // tensor.
  std::string stem;
};

std::vector<PlacedTensor> tensors_in(const std::vector<FilePair>& pairs, const File* FilePair::*side) {
  std::vector<PlacedTensor> placed;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const File* file = pairs[i].*side;
    if (file == nullptr || is_compared_by_ranges(pairs[i])) continue;
    for (const formats::Tensor& tensor : file->table.tensors) placed.emplace_back(tensor, *file, i);
  }
  return placed;
}

class TensorComparison {
public:
  TensorComparison(Sides& sides, std::vector<FilePair>& pairs)
      : sides_(sides),
        pairs_(pairs),
        old_(tensors_in(pairs, &FilePair::old)),
        new_(tensors_in(pairs, &FilePair::fresh)),
        pairing_(old_.size(), new_.size()) {}

  void run() {
    pair_tensors();
    const std::set<std::size_t> in_order = find_those_in_order();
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
      file.tensors.push_back(*std::move(part));
    }
    for (const std::size_t i : pairing_.old_left())
      pairs_[old_[i].pair].change.tensors.push_back(change_of(Change::removed, old_[i]));
  }

private:
  using Key = std::optional<std::string>;

  static Key in_its_file(const PlacedTensor& one, std::string_view key) {
    return fmt::format("{} {}", one.pair, key);
  }

  void pair_by(const std::function<Key(const PlacedTensor&)>& key) {
    pairing_.pair_by([&](std::size_t i) { return key(old_[i]); },
                     [&](std::size_t i) { return key(new_[i]); });
  }

  void pair_tensors() {
    pair_by(
        [](const auto& one) { return one.has_lasting_name() ? in_its_file(one, one.tensor.name) : Key(); });
    pair_by([](const auto& one) { return one.has_lasting_name() ? one.tensor.name : Key(); });
    pair_unchanged_namesakes();
    pair_by_bytes();
    pair_by([](const auto& one) { return in_its_file(one, one.tensor.name); });
    pair_by(
        [](const auto& one) { return in_its_file(one, fmt::format("{} {}", one.tensor.size, one.stem)); });
    // A stem of nothing but a hash says too little to pair tensors of different sizes.
    pair_by([](const auto& one) { return one.stem == "#" ? Key() : in_its_file(one, one.stem); });
  }

  void pair_unchanged_namesakes() {
    std::map<Key, std::size_t> by_name;
    for (const std::size_t i : pairing_.old_left())
      by_name.emplace(in_its_file(old_[i], old_[i].tensor.name), i);
    for (const std::size_t i : pairing_.new_left()) {
      const auto found = by_name.find(in_its_file(new_[i], new_[i].tensor.name));
      if (found == by_name.end() || !sides_.have_same_bytes(old_[found->second].bytes, new_[i].bytes))
        continue;
      pairing_.pair(found->second, i);
      by_name.erase(found);
    }
  }

  // A fingerprint may cost a download, so a tensor gets one only if the other side has one of its kind left.
  void pair_by_bytes() {
    const auto kind_of = [](const PlacedTensor& one) {
      return fmt::format("{} {}", one.tensor.size, one.type);
    };
    std::map<std::string, std::array<bool, 2>> kinds;
    for (const std::size_t i : pairing_.old_left()) kinds[kind_of(old_[i])][0] = true;
    for (const std::size_t i : pairing_.new_left()) kinds[kind_of(new_[i])][1] = true;
    const auto key = [&](Side& side, const PlacedTensor& one) {
      const auto [in_old, in_new] = kinds.at(kind_of(one));
      return in_old && in_new ? side.fingerprint(one.bytes).hex() + one.type : Key();
    };
    pairing_.pair_by([&](std::size_t i) { return key(sides_.before, old_[i]); },
                     [&](std::size_t i) { return key(sides_.after, new_[i]); });
  }

  // Finds the longest sequence of tensors that kept their file and their order. Only the others count as
  // moved.
  [[nodiscard]] std::set<std::size_t> find_those_in_order() const {
    const auto old_place = [&](std::size_t i) {
      return std::pair(new_[i].pair, old_[*pairing_.partner_of(i)].tensor.offset);
    };
    const std::size_t none = new_.size();
    std::vector<std::size_t> ends;  // of the best sequence of each length
    std::vector<std::size_t> previous(new_.size(), none);
    for (std::size_t i = 0; i < new_.size(); ++i) {
      if (const auto partner = pairing_.partner_of(i); !partner || old_[*partner].pair != new_[i].pair)
        continue;
      const std::size_t length = std::ranges::upper_bound(ends, old_place(i), {}, old_place) - ends.begin();
      if (length > 0) previous[i] = ends[length - 1];
      ends.resize(std::max(ends.size(), length + 1));
      ends[length] = i;
    }
    std::set<std::size_t> in_order;
    for (std::size_t i = ends.empty() ? none : ends.back(); i != none; i = previous[i]) in_order.insert(i);
    return in_order;
  }

  static PartChange change_of(Change change, const PlacedTensor& one) {
    PartChange part{.change = change, .name = one.tensor.name, .type = one.type};
    (change == Change::removed ? part.old_bytes : part.bytes) = one.tensor.size;
    return part;
  }

  std::optional<PartChange> compare(const PlacedTensor& old, const PlacedTensor& fresh, bool is_in_order) {
    PartChange part = change_of(Change::changed, fresh);
    part.old_bytes = old.tensor.size;
    if (old.tensor.name != part.name) part.old_name = old.tensor.name;
    if (old.type != part.type) part.old_type = old.type;
    if (old.pair != fresh.pair) part.old_file = old.bytes.file->entry->path;
    if (!sides_.have_same_bytes(old.bytes, fresh.bytes)) {
      if (fresh.tensor.dtype.empty()) part.ranges = compare_ranges(sides_, old.bytes, fresh.bytes);
      return part;
    }
    if (!part.old_type.empty()) return part;
    part.change = old.stem == fresh.stem ? Change::moved : Change::renamed;
    return part.change == Change::moved && is_in_order ? std::nullopt : std::optional(part);
  }

  Sides& sides_;
  std::vector<FilePair>& pairs_;
  const std::vector<PlacedTensor> old_;
  const std::vector<PlacedTensor> new_;
  Pairing pairing_;
};

}  // namespace

void compare_tensors(Sides& sides, std::vector<FilePair>& pairs) {
  TensorComparison(sides, pairs).run();
}

}  // namespace tonnage::inspect
