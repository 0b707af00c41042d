#include "inspect/tensor_pairing.hpp"

#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "inspect/inspection.hpp"

namespace tonnage::inspect {
namespace {

// Finds the number in a name that an exporter made up from a counter, such as "onnx::MatMul_20" or "val_7".
// Quantisers add their endings to such names.
void find_exporters_number(PlacedTensor& one) {
  static const RE2 of_onnx(
      R"((|onnx::\w+?_|val_|_v_|_val_|const_fold_opt__|(?:.*/)?Constant_|(?:permute|transpose|t)_)(\d{1,18})(_\D.*|))",
      RE2::Latin1);
  static const RE2 of_pytorch(
      R"((\w*(?:_tensor_constant|_param_constant|_frozen_param|lifted_tensor_))(\d{1,18})(_\D.*|))",
      RE2::Latin1);
  std::string start;
  std::string end;
  const auto matches = [&](const RE2& pattern) {
    return RE2::FullMatch(one.tensor.name, pattern, &start, &one.serial, &end);
  };
  one.has_exporters_number =
      (one.bytes.file->table.format.starts_with("onnx") && matches(of_onnx)) || matches(of_pytorch);
  if (one.has_exporters_number) one.stem = start + "#" + end;
}

void find_stem(PlacedTensor& one, const std::set<std::string_view>& names_in_file) {
  static const RE2 position(R"(#(\d{1,18})$)", RE2::Latin1);
  const std::string& name = one.tensor.name;
  one.stem = stem_of(name);
  one.serial = one.tensor.offset;
  if (!one.has_lasting_name()) {
    RE2::PartialMatch(name, position, &one.serial);
  } else if (names_in_file.contains(name + "#2")) {
    // The first use of a repeated name is a position like the others.
    one.stem += '#';
    one.serial = 1;
  } else {
    find_exporters_number(one);
  }
}

bool has_place(const PlacedTensor& one) {
  return one.tensor.place.has_value();
}

// Such a tensor is known only by its shape, and by its order among those of its stem.
bool is_numbered(const PlacedTensor& one) {
  return !one.has_lasting_name() && !has_place(one) && !one.tensor.dtype.empty();
}

const std::string& name_before_quantising(const PlacedTensor& one) {
  return one.tensor.float_name.empty() ? one.tensor.name : one.tensor.float_name;
}

// A quantiser only adds to the end of a name. A position's mark is left out, since a name that one side
// repeats may be unique on the other.
std::string stem_before_quantising(const PlacedTensor& one) {
  const std::size_t ending =
      one.tensor.name.size() - std::min(one.tensor.name.size(), name_before_quantising(one).size());
  std::string stem = one.stem.substr(0, one.stem.size() - std::min(one.stem.size(), ending));
  std::erase(stem, '#');
  return stem;
}

std::string shape_with_outputs_first(const PlacedTensor& one) {
  std::vector<std::int64_t> shape = one.tensor.shape;
  if (one.tensor.orientation == formats::Orientation::inputs_first) std::ranges::reverse(shape);
  return fmt::format("{}", fmt::join(shape, " "));
}

// Returns for each pair whether its operators stayed the same. A data file goes by all the others.
std::vector<bool> find_matching_graphs(const std::vector<FilePair>& pairs) {
  const formats::Table none;
  const auto table_of = [&](const File* file) -> const formats::Table& {
    return file != nullptr ? file->table : none;
  };
  std::vector<bool> matches;
  matches.reserve(pairs.size());
  for (const FilePair& pair : pairs) {
    matches.push_back(table_of(pair.old).operators == table_of(pair.fresh).operators &&
                      table_of(pair.old).delegate_calls == table_of(pair.fresh).delegate_calls);
  }
  const bool do_all_match = std::find(matches.begin(), matches.end(), false) == matches.end();
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (table_of(pairs[i].old).operators.empty() && table_of(pairs[i].fresh).operators.empty())
      matches[i] = do_all_match;
  }
  return matches;
}

class TensorPairing {
public:
  TensorPairing(Sides& sides, const std::vector<PlacedTensor>& old, const std::vector<PlacedTensor>& fresh)
      : sides_(sides), old_(old), new_(fresh), pairing_(old.size(), fresh.size()) {}

  Pairing run(const std::vector<bool>& matching_graphs) {
    // Equal bytes prove less than a place, because all zero biases have them.
    pair_equal_places(matching_graphs);
    pair_by_names();
    pair_unchanged_in_order();
    pair_unchanged_namesakes();
    pair_by_bytes();
    pair_by_places();
    pair_numbered_by_shapes();
    pair_blobs();
    return std::move(pairing_);
  }

private:
  using Key = std::optional<std::string>;
  using KeyOf = std::function<Key(const PlacedTensor&)>;
  using Ordered = std::multimap<std::uint64_t, std::size_t>;  // indexes, by their order in the graph

  static KeyOf in_its_file(const KeyOf& key_of) {
    return [key_of](const PlacedTensor& one) {
      const Key key = key_of(one);
      return key ? fmt::format("{} {}", one.pair, *key) : Key();
    };
  }

  static Key place_and_shape(const PlacedTensor& one) {
    if (!has_place(one)) return {};
    return fmt::format("{} {} {}", one.tensor.place->node, one.tensor.place->role,
                       shape_with_outputs_first(one));
  }

  static Key position(const PlacedTensor& one) {
    if (!has_place(one)) return {};
    return fmt::format("{} of {}", describe_place(*one.tensor.place), one.tensor.place->total);
  }

  static Key stem_and_shape(const PlacedTensor& one) {
    return is_numbered(one) ? stem_before_quantising(one) + " " + shape_with_outputs_first(one) : Key();
  }

  void pair_by(const KeyOf& key) {
    pairing_.pair_by([&](std::size_t i) { return key(old_[i]); },
                     [&](std::size_t i) { return key(new_[i]); });
  }

  // Visits the two lists of each kind, but only if both sides have as many left. Otherwise a node has come
  // or gone, and nothing tells which.
  void for_each_even_kind(const KeyOf& kind_of,
                          const std::function<void(const Ordered&, const Ordered&)>& visit) const {
    std::map<std::string, std::array<Ordered, 2>> kinds;
    const auto add = [&](std::size_t side, const PlacedTensor& one, std::size_t index) {
      if (const Key kind = kind_of(one))
        kinds[*kind][side].emplace(has_place(one) ? one.tensor.place->number : one.serial, index);
    };
    for (const std::size_t i : pairing_.old_left()) add(0, old_[i], i);
    for (const std::size_t i : pairing_.new_left()) add(1, new_[i], i);
    // Equal numbers come from several programs, whose weights must not be mixed.
    const auto repeats = [](const Ordered& list) {
      return std::ranges::adjacent_find(list, {}, &Ordered::value_type::first) != list.end();
    };
    for (const auto& [kind, lists] : kinds) {
      if (lists[0].size() == lists[1].size() && !repeats(lists[0]) && !repeats(lists[1]))
        visit(lists[0], lists[1]);
    }
  }

  enum class Contents { any, same };

  void pair_lists(const Ordered& olds, const Ordered& news, Contents contents) {
    for (auto old = olds.begin(), fresh = news.begin(); old != olds.end(); ++old, ++fresh) {
      if (contents == Contents::any ||
          sides_.have_same_bytes(old_[old->second].bytes, new_[fresh->second].bytes))
        pairing_.pair(old->second, fresh->second);
    }
  }

  void pair_in_graph_order(const KeyOf& kind_of, Contents contents = Contents::any) {
    for_each_even_kind(kind_of,
                       [&](const Ordered& olds, const Ordered& news) { pair_lists(olds, news, contents); });
  }

  // Pairs the weights of one role if the graphs have the same operators, and each place the same shape.
  void pair_equal_places(const std::vector<bool>& matching_graphs) {
    const KeyOf role = [&](const PlacedTensor& one) {
      return has_place(one) && matching_graphs[one.pair]
                 ? one.tensor.place->node + " " + one.tensor.place->role
                 : Key();
    };
    const auto are_alike = [&](const auto& old, const auto& fresh) {
      return position(old_[old.second]) == position(new_[fresh.second]) &&
             place_and_shape(old_[old.second]) == place_and_shape(new_[fresh.second]);
    };
    for (const KeyOf& kind_of : {in_its_file(role), role}) {
      for_each_even_kind(kind_of, [&](const Ordered& olds, const Ordered& news) {
        if (std::ranges::equal(olds, news, are_alike)) pair_lists(olds, news, Contents::any);
      });
    }
  }

  // An exporter's numbers last if both sides have exactly the same ones, because nothing was renumbered.
  void pair_by_names() {
    std::map<std::string, std::array<std::multiset<std::uint64_t>, 2>> numbers;
    for (const std::size_t side : {0, 1}) {
      for (const PlacedTensor& one : side == 0 ? old_ : new_) {
        if (one.has_exporters_number) numbers[stem_before_quantising(one)][side].insert(one.serial);
      }
    }
    std::erase_if(numbers, [](const auto& entry) { return entry.second[0] != entry.second[1]; });
    const auto lasts = [&](const PlacedTensor& one) {
      return one.has_lasting_name() ||
             (one.has_exporters_number && numbers.contains(stem_before_quantising(one)));
    };
    const KeyOf name = [&](const PlacedTensor& one) { return lasts(one) ? one.tensor.name : Key(); };
    const KeyOf float_name = [&](const PlacedTensor& one) {
      return lasts(one) ? name_before_quantising(one) : Key();
    };
    for (const KeyOf& key : {in_its_file(name), name, in_its_file(float_name), float_name}) pair_by(key);
  }

  // Of several tensors with the same bytes, this picks the one that kept its position.
  void pair_unchanged_in_order() {
    pair_in_graph_order(in_its_file(place_and_shape), Contents::same);
    pair_in_graph_order(in_its_file(stem_and_shape), Contents::same);
  }

  void pair_unchanged_namesakes() {
    // Which use of shared bytes has which partner is left to their order.
    const KeyOf name_of = in_its_file(
        [](const PlacedTensor& one) { return one.shares_bytes && has_place(one) ? Key() : one.tensor.name; });
    std::map<Key, std::size_t> by_name;
    for (const std::size_t i : pairing_.old_left()) by_name.emplace(name_of(old_[i]), i);
    by_name.erase(Key());
    for (const std::size_t i : pairing_.new_left()) {
      const auto found = by_name.find(name_of(new_[i]));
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

  void pair_by_places() {
    for (const KeyOf& kind_of : {KeyOf(place_and_shape), KeyOf(position)}) {
      pair_in_graph_order(in_its_file(kind_of));
      pair_in_graph_order(kind_of);
    }
  }

  void pair_numbered_by_shapes() {
    pair_in_graph_order(in_its_file(stem_and_shape));
    // Only an exporter's numbers run through all of a model's files.
    pair_in_graph_order(
        [](const PlacedTensor& one) { return one.has_exporters_number ? stem_and_shape(one) : Key(); });
  }

  // Data without a dtype has only its name and size to go by. Its partner may be a weight with a place, if
  // only one side's graph could be read.
  void pair_blobs() {
    const bool have_places = std::ranges::any_of(old_, has_place) && std::ranges::any_of(new_, has_place);
    const auto guess_by = [&](const KeyOf& key) {
      pair_by(in_its_file([&](const PlacedTensor& one) {
        return (has_place(one) ? !have_places : one.tensor.dtype.empty()) ? key(one) : Key();
      }));
    };
    guess_by([](const PlacedTensor& one) { return one.tensor.name; });
    guess_by([](const PlacedTensor& one) { return fmt::format("{} {}", one.tensor.size, one.stem); });
    // A stem of nothing but a hash says too little to pair tensors of different sizes.
    guess_by([](const PlacedTensor& one) { return one.stem == "#" ? Key() : one.stem; });
  }

  Sides& sides_;
  const std::vector<PlacedTensor>& old_;
  const std::vector<PlacedTensor>& new_;
  Pairing pairing_;
};

}  // namespace

std::vector<PlacedTensor> tensors_in(const std::vector<FilePair>& pairs, const File* FilePair::*side) {
  std::vector<PlacedTensor> placed;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const File* file = pairs[i].*side;
    if (file == nullptr || is_compared_by_ranges(pairs[i])) continue;
    std::set<std::string_view> names;
    for (const formats::Tensor& tensor : file->table.tensors) names.insert(tensor.name);
    for (const formats::Tensor& tensor : file->table.tensors) {
      PlacedTensor one{tensor, {file, span_of(tensor)}, i, describe_type(tensor)};
      find_stem(one, names);
      if (!placed.empty() && placed.back().pair == i && placed.back().bytes.span == one.bytes.span)
        one.shares_bytes = placed.back().shares_bytes = true;
      placed.push_back(std::move(one));
    }
  }
  return placed;
}

Pairing pair_tensors(Sides& sides, const std::vector<FilePair>& pairs, const std::vector<PlacedTensor>& old,
                     const std::vector<PlacedTensor>& fresh) {
  return TensorPairing(sides, old, fresh).run(find_matching_graphs(pairs));
}

}  // namespace tonnage::inspect
