// Tells which old tensor each new one is, and what became of it.
#include <set>

#include <fmt/format.h>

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
        stem(stem_of(found.name)) {}

  [[nodiscard]] bool has_lasting_name() const { return stem == tensor.name; }

  const formats::Tensor& tensor;
  FileRange bytes;
  std::size_t pair;  // the index of its FilePair
  std::string type;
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

  std::vector<TensorPair> run() {
    pair_tensors();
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
    pair_by_names_before_quantising();
    pair_unchanged_namesakes();
    pair_by_bytes();
    pair_by_places();
    // The rest is guesswork, which must not overrule a graph that says two weights are in different places.
    const bool have_places = std::ranges::any_of(old_, has_place) && std::ranges::any_of(new_, has_place);
    const auto guess_by = [&](const std::function<Key(const PlacedTensor&)>& key) {
      pair_by([&](const PlacedTensor& one) { return have_places && has_place(one) ? Key() : key(one); });
    };
    guess_by([](const auto& one) { return in_its_file(one, one.tensor.name); });
    guess_by(
        [](const auto& one) { return in_its_file(one, fmt::format("{} {}", one.tensor.size, one.stem)); });
    // A stem of nothing but a hash says too little to pair tensors of different sizes.
    guess_by([](const auto& one) { return one.stem == "#" ? Key() : in_its_file(one, one.stem); });
  }

  static bool has_place(const PlacedTensor& one) { return one.tensor.place.has_value(); }

  void pair_by_names_before_quantising() {
    const auto name_of = [](const PlacedTensor& one) {
      return one.tensor.float_name.empty() ? one.tensor.name : one.tensor.float_name;
    };
    pair_by([&](const auto& one) { return one.has_lasting_name() ? in_its_file(one, name_of(one)) : Key(); });
    pair_by([&](const auto& one) { return one.has_lasting_name() ? name_of(one) : Key(); });
  }

  // Pairs the weights of one kind in the order of the graph, but only if both sides have as many left.
  // Otherwise a node has come or gone, and nothing tells which.
  void pair_in_graph_order(const std::function<std::string(const PlacedTensor&)>& kind_of) {
    std::map<std::string, std::array<std::multimap<std::uint32_t, std::size_t>, 2>> kinds;
    for (const std::size_t i : pairing_.old_left()) {
      if (has_place(old_[i])) kinds[kind_of(old_[i])][0].emplace(old_[i].tensor.place->number, i);
    }
    for (const std::size_t i : pairing_.new_left()) {
      if (has_place(new_[i])) kinds[kind_of(new_[i])][1].emplace(new_[i].tensor.place->number, i);
    }
    for (const auto& [kind, lists] : kinds) {
      const auto& [olds, news] = lists;
      // Equal numbers come from several programs, whose weights must not be mixed.
      const auto repeats = [](const auto& list) {
        return std::ranges::adjacent_find(list, {}, [](const auto& entry) { return entry.first; }) !=
               list.end();
      };
      if (olds.size() != news.size() || repeats(olds) || repeats(news)) continue;
      for (auto old = olds.begin(), fresh = news.begin(); old != olds.end(); ++old, ++fresh)
        pairing_.pair(old->second, fresh->second);
    }
  }

  void pair_by_places() {
    const auto by_shape = [](const PlacedTensor& one) {
      std::vector<std::int64_t> shape = one.tensor.shape;
      if (one.tensor.orientation == formats::Orientation::inputs_first) std::ranges::reverse(shape);
      return fmt::format("{} {} {}", one.tensor.place->node, one.tensor.place->role, fmt::join(shape, " "));
    };
    const auto by_position = [](const PlacedTensor& one) {
      return fmt::format("{} of {}", describe_place(*one.tensor.place), one.tensor.place->total);
    };
    for (const auto& kind_of :
         std::array<std::function<std::string(const PlacedTensor&)>, 2>{by_shape, by_position}) {
      pair_in_graph_order([&](const PlacedTensor& one) { return *in_its_file(one, kind_of(one)); });
      pair_in_graph_order(kind_of);
    }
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
    const auto kind_of = [&](Side& side, const PlacedTensor& one) {
      // Where files were not hashed, a few bytes rule out most tensors before they have to be.
      const Span start = overlap(one.bytes.span, {0, one.tensor.offset + 64});
      return fmt::format("{} {} {}", one.tensor.size, one.type,
                         sides_.is_all_hashed ? "" : side.read({one.bytes.file, start}));
    };
    std::map<std::string, std::array<bool, 2>> kinds;
    for (const std::size_t i : pairing_.old_left()) kinds[kind_of(sides_.before, old_[i])][0] = true;
    for (const std::size_t i : pairing_.new_left()) kinds[kind_of(sides_.after, new_[i])][1] = true;
    const auto key = [&](Side& side, const PlacedTensor& one) {
      const auto [in_old, in_new] = kinds[kind_of(side, one)];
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

std::vector<TensorPair> compare_tensors(Sides& sides, std::vector<FilePair>& pairs) {
  return TensorComparison(sides, pairs).run();
}

}  // namespace tonnage::inspect
