// Puts the difference between two compositions into one line.
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "formats/composition.hpp"

namespace tonnage::formats {
namespace {

using Causes = std::vector<std::string>;
using Ranking = std::vector<std::pair<std::string, std::uint64_t>>;

// Returns by how much each count is higher in `more` than in `fewer`.
Counts excess(const Counts& more, const Counts& fewer) {
  Counts found;
  for (const auto& [name, count] : more) {
    if (count > count_in(fewer, name)) found[name] = count - count_in(fewer, name);
  }
  return found;
}

Ranking largest_first(const Counts& counts) {
  Ranking ranking(counts.begin(), counts.end());
  std::ranges::stable_sort(ranking, std::greater(), [](const auto& entry) { return entry.second; });
  return ranking;
}

std::uint64_t sum_of(const Counts& counts) {
  std::uint64_t sum = 0;
  for (const auto& [name, count] : counts) sum += count;
  return sum;
}

// "aten::_softmax.out" becomes "softmax", and "aten::permute_copy.out" becomes "permute".
std::string plain_operator_name(std::string name) {
  const std::size_t colons = name.rfind("::");
  if (colons == std::string::npos) return name;
  name = name.substr(colons + 2, name.find('.', colons) - colons - 2);
  name.erase(0, name.find_first_not_of('_'));
  if (name.starts_with("native_")) name.erase(0, name.find('_') + 1);
  if (name.starts_with("batch_norm")) return "batch_norm";
  if (name.ends_with("_copy") && name != "to_copy") name.erase(name.rfind('_'));
  return name;
}

Counts by_plain_name(const Counts& operators) {
  Counts plain;
  for (const auto& [name, count] : operators) plain[plain_operator_name(name)] += count;
  return plain;
}

// These only carry tensors to and from other operators, and appear wherever a delegate is split.
bool is_glue(const std::string& name) {
  static const std::set<std::string> glue = {
      "permute", "view",    "et_view", "clone",           "to_dim_order",
      "convert", "getitem", "copy",    "clone_dim_order", "static_transpose"};
  return glue.contains(name) || name.find("quantize_per_") != std::string::npos ||
         name.starts_with("choose_qparams");
}

std::string list_operators(const Counts& operators, std::size_t most) {
  Ranking ranking = largest_first(operators);
  std::ranges::stable_partition(ranking, [](const auto& entry) { return !is_glue(entry.first); });
  std::vector<std::string> names;
  names.reserve(ranking.size());
  for (const auto& [name, count] : ranking) names.push_back(fmt::format("{} ×{}", name, count));
  return join_some(names, most);
}

// Returns whether XNNPACK runs the PyTorch operator as one of these nodes.
bool is_among_xnnpack_nodes(const std::string& name, const Counts& nodes) {
  static const std::map<std::string, std::string_view> starts_of_nodes = {
      {"addmm", "fully_connected"},
      {"avg_pool2d", "avg_pooling2d"},
      {"bmm", "batch_matrix_multiply"},
      {"cat", "concatenate"},
      {"constant_pad_nd", "static_constant_pad"},
      {"convolution", "conv2d,depthwise_conv2d,conv_transpose2d"},
      {"gelu", "gelu,approx_gelu"},
      {"hardtanh", "clamp"},
      {"linear", "fully_connected"},
      {"max_pool2d_with_indices", "max_pooling2d"},
      {"mean", "global_avg_pooling2d,static_mean"},
      {"mm", "fully_connected"},
      {"permute", "static_transpose"},
      {"pow", "square"},
      {"relu", "clamp"},
      {"rsqrt", "reciprocal_square_root"},
      {"slice", "static_slice"},
      {"sqrt", "square_root"},
      {"upsample_bilinear2d", "static_resize_bilinear2d"},
      {"view", "static_reshape"},
  };
  const auto starts =
      starts_of_nodes.contains(name) ? split(starts_of_nodes.at(name), ',') : split(name, ',');
  return std::ranges::any_of(starts, [&](std::string_view start) {
    const auto next = nodes.lower_bound(std::string(start));
    return next != nodes.end() && next->first.starts_with(start);
  });
}

// The operators that `to` runs outside a delegate more often than `from` does.
struct Departures {
  Counts left;    // the delegate has fewer of their nodes, or is gone
  Counts others;  // they may be new to the model, or have been fused into other nodes
  std::string delegate;
};

Departures find_departures(const Composition& from, const Composition& to) {
  if (from.delegate_calls.empty()) return {};
  const std::string backend = largest_first(from.delegate_calls).front().first;
  const bool is_gone = !to.delegate_calls.contains(backend);
  const Counts lost_nodes = excess(operators_in(from, backend), operators_in(to, backend));
  Departures departures{.delegate = plain_delegate_name(backend)};
  for (const auto& [name, count] :
       excess(by_plain_name(operators_in(to, "")), by_plain_name(operators_in(from, ""))))
    (is_gone || is_among_xnnpack_nodes(name, lost_nodes) ? departures.left : departures.others)[name] = count;
  return departures;
}

void explain_delegation(const Composition& before, const Composition& after, Causes& causes) {
  constexpr std::size_t most = 12;
  auto [left, others, delegate] = find_departures(before, after);
  if (!left.empty()) {
    causes.push_back(fmt::format("{} left the {} delegate", list_operators(left, most), delegate));
    std::erase_if(others, [](const auto& entry) { return is_glue(entry.first); });
  }
  if (!others.empty())
    causes.push_back(fmt::format("{} now outside the {} delegate", list_operators(others, most), delegate));
  if (const Departures arrivals = find_departures(after, before); !arrivals.left.empty())
    causes.push_back(
        fmt::format("{} moved into the {} delegate", list_operators(arrivals.left, 3), arrivals.delegate));
}

// A cause that a number of bytes measures.
struct SizedCause {
  double bytes;
  std::string text;
};

std::string size_text(double bytes) {
  return format_size(static_cast<std::uint64_t>(std::clamp(bytes, 0.0, 1e19)));
}

double bytes_of_elements(const Composition& composition, const std::string& dtype, std::uint64_t elements) {
  return static_cast<double>(count_in(composition.dtype_bytes, dtype)) * static_cast<double>(elements) /
         static_cast<double>(count_in(composition.dtype_elements, dtype));
}

// Elements that one dtype lost and another gained are taken to be the same weights.
void explain_weights(const Composition& before, const Composition& after, std::vector<SizedCause>& causes) {
  Ranking lost = largest_first(excess(before.dtype_elements, after.dtype_elements));
  Ranking gained = largest_first(excess(after.dtype_elements, before.dtype_elements));
  for (auto& [from, missing] : lost) {
    for (auto& [to, extra] : gained) {
      const std::uint64_t moved = std::min(missing, extra);
      // A few new indexes are not what became of a removed layer.
      if (moved == 0 || moved < std::max(missing, extra) / 100) continue;
      const double old_bytes = bytes_of_elements(before, from, moved);
      causes.push_back({std::max(old_bytes, bytes_of_elements(after, to, moved)),
                        fmt::format("{} of weights went from {} to {}", size_text(old_bytes), from, to)});
      missing -= moved;
      extra -= moved;
    }
  }
  const auto add_rest = [&](const Ranking& rest, const Composition& side, std::string_view verb) {
    for (const auto& [dtype, elements] : rest) {
      const double bytes = bytes_of_elements(side, dtype, elements);
      if (elements > 0)
        causes.push_back({bytes, fmt::format("{} of {} weights were {}", size_text(bytes), dtype, verb)});
    }
  };
  add_rest(gained, after, "added");
  add_rest(lost, before, "removed");
}

SizedCause describe_growth(std::string_view what, double bytes) {
  return {std::abs(bytes),
          fmt::format("{} {} by {}", what, bytes > 0 ? "grew" : "shrank", size_text(std::abs(bytes)))};
}

double growth_of(std::uint64_t before, std::uint64_t after) {
  return static_cast<double>(after) - static_cast<double>(before);
}

void explain_files(const Counts& before, const Counts& after, std::vector<SizedCause>& causes) {
  const std::size_t known = causes.size();
  const auto add_unmatched = [&](const Counts& side, const Counts& other, std::string_view verb) {
    // An abridged list may merely have left the file out.
    const bool is_certain = !other.contains(std::string(other_names));
    for (const auto& [path, size] : side) {
      if (is_certain && !other.contains(path) && path != other_names)
        causes.push_back(
            {static_cast<double>(size), fmt::format("{} ({}) was {}", path, format_size(size), verb)});
    }
  };
  add_unmatched(after, before, "added");
  add_unmatched(before, after, "removed");
  for (const auto& [path, size] : after) {
    if (before.contains(path) && before.at(path) != size && path != other_names)
      causes.push_back(describe_growth(path, growth_of(before.at(path), size)));
  }
  const std::string rest(other_names);
  const double growth = growth_of(sum_of(before), sum_of(after));
  if ((before.contains(rest) || after.contains(rest)) && causes.size() == known && growth != 0)
    causes.push_back(describe_growth("the smaller files", growth));
}

// Adds the two largest causes, unless one is too small to matter beside the other.
void add_largest(std::vector<SizedCause> sized, Causes& causes) {
  std::ranges::stable_sort(sized, std::greater(), &SizedCause::bytes);
  for (std::size_t i = 0; i < std::min<std::size_t>(sized.size(), 2); ++i) {
    if (sized[i].bytes >= sized.front().bytes / 10) causes.push_back(sized[i].text);
  }
}

void explain_operators(const Composition& before, const Composition& after, Causes& causes) {
  const auto all_of = [](const Composition& composition) {
    Counts all;
    for (const auto& [delegate, counts] : composition.operators) {
      for (const auto& [name, count] : by_plain_name(counts)) all[name] += count;
    }
    return all;
  };
  if (const Counts added = excess(all_of(after), all_of(before)); !added.empty())
    causes.push_back(list_operators(added, 3) + " added");
  if (const Counts removed = excess(all_of(before), all_of(after)); !removed.empty())
    causes.push_back(list_operators(removed, 3) + " removed");
}

void explain_delegate_calls(const Counts& before, const Counts& after, Causes& causes) {
  Counts changed = excess(after, before);
  changed.merge(excess(before, after));
  for (const auto& [backend, difference] : changed) {
    causes.push_back(fmt::format("calls of the {} delegate went from {} to {}", plain_delegate_name(backend),
                                 count_in(before, backend), count_in(after, backend)));
  }
}

}  // namespace

std::string explain_change(const Composition& before, const Composition& after) {
  // Such a file's weights and operators were not removed, and only cannot be counted.
  for (const auto& [path, size] : before.model_files) {
    if (path != other_names && after.other_files.contains(path))
      return printable(path) + " can no longer be read as a model";
  }
  // What changes the size by under a hundredth is worth saying only if nothing else is.
  const double noticeable =
      static_cast<double>(sum_of(before.model_files) + sum_of(before.other_files)) / 100;
  const auto is_noticeable = [&](const SizedCause& cause) { return cause.bytes > noticeable; };
  Causes delegation;
  explain_delegation(before, after, delegation);
  std::vector<SizedCause> sized;
  explain_weights(before, after, sized);
  // A delegate's graphs have no dtype, and change whenever its weights or its operators do.
  const std::string blob(untyped);
  const SizedCause blobs =
      describe_growth("data without a dtype",
                      growth_of(count_in(before.dtype_bytes, blob), count_in(after.dtype_bytes, blob)));
  const auto is_dwarfed = [&](const SizedCause& cause) { return cause.bytes < blobs.bytes / 2; };
  if (blobs.bytes > (delegation.empty() ? 1 : 10) * noticeable && std::ranges::all_of(sized, is_dwarfed))
    sized.push_back(blobs);
  explain_files(before.other_files, after.other_files, sized);

  Causes causes;
  if (std::ranges::any_of(sized, is_noticeable)) add_largest(sized, causes);
  causes.insert(causes.end(), delegation.begin(), delegation.end());
  if (causes.empty()) {
    add_largest(sized, causes);
    explain_operators(before, after, causes);
  }
  if (causes.empty()) explain_delegate_calls(before.delegate_calls, after.delegate_calls, causes);
  if (causes.empty()) {
    explain_files(before.model_files, after.model_files, sized);
    add_largest(sized, causes);
  }
  return printable(join(causes, "; "));
}

}  // namespace tonnage::formats
