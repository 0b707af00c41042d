#include "formats/composition.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

// Keeps the end of a name, which says the most about a path or an operator. A secret is masked first, since
// half of one could no longer be recognised.
std::string shortened_name(const std::string& name) {
  constexpr std::size_t most = 72;
  std::string text = printable(mask_secrets(name));
  if (text.size() <= most) return text;
  std::size_t start = text.size() - most;
  while (start < text.size() && (text[start] & 0xc0) == 0x80) ++start;
  return "..." + text.substr(start);
}

// Keeps the largest entries that fit into `room` bytes of JSON.
Counts abridge_counts(const Counts& counts, std::size_t room) {
  std::vector<std::pair<std::string, std::uint64_t>> entries(counts.begin(), counts.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  Counts kept;
  for (const auto& [name, count] : entries) {
    const std::string brief = shortened_name(name);
    const std::size_t size = dump(brief).size() + fmt::format(":{},", count).size();
    const bool fits = size <= room;
    room = fits ? room - size : 0;
    kept[fits ? brief : std::string(other_names)] += count;
  }
  return kept;
}

// A table may give any shape, so the count is held to what the bytes could hold.
std::uint64_t elements_in(const Tensor& tensor) {
  if (tensor.dtype.empty()) return 0;
  try {
    return std::min(element_count(tensor.shape), 8 * tensor.size);
  } catch (const Malformed&) {
    return 0;
  }
}

}  // namespace

void Composition::add_file(const std::string& path, std::uint64_t size, const Table& table) {
  (table.tensors.empty() && table.operators.empty() ? other_files : model_files)[path] += size;
  std::uint64_t counted_to = 0;
  for (const Tensor& tensor : table.tensors) {
    if (tensor.end() <= counted_to || tensor.size == 0) continue;
    const std::uint64_t bytes = tensor.end() - std::max(tensor.offset, counted_to);
    counted_to = tensor.end();
    const std::string dtype = tensor.dtype.empty() ? std::string(untyped) : tensor.dtype;
    dtype_bytes[dtype] += bytes;
    const double share = static_cast<double>(bytes) / static_cast<double>(tensor.size);
    if (const auto elements = static_cast<double>(elements_in(tensor)); elements > 0)
      dtype_elements[dtype] += static_cast<std::uint64_t>(elements * share);
  }
  for (const auto& [delegate, counts] : table.operators) {
    for (const auto& [name, count] : counts) operators[delegate][name] += count;
  }
  for (const auto& [delegate, count] : table.delegate_calls) delegate_calls[delegate] += count;
}

Composition abridge(const Composition& whole) {
  constexpr std::size_t most_delegates = 2;
  Composition brief{.dtype_bytes = abridge_counts(whole.dtype_bytes, 400),
                    .dtype_elements = abridge_counts(whole.dtype_elements, 400),
                    .delegate_calls = abridge_counts(whole.delegate_calls, 300),
                    .model_files = abridge_counts(whole.model_files, 400),
                    .other_files = abridge_counts(whole.other_files, 400)};
  for (const auto& [delegate, counts] : whole.operators) {
    if (brief.operators.size() - brief.operators.count("") == most_delegates) break;
    brief.operators[shortened_name(delegate)] = abridge_counts(counts, delegate.empty() ? 3000 : 1100);
  }
  return brief;
}

std::string plain_delegate_name(std::string_view backend) {
  if (backend == xnnpack_backend) return "XNNPACK";
  constexpr std::string_view ending = "Backend";
  if (backend.ends_with(ending) && backend != ending) backend.remove_suffix(ending.size());
  return std::string(backend);
}

std::uint64_t count_in(const Counts& counts, const std::string& name) {
  const auto found = counts.find(name);
  return found == counts.end() ? 0 : found->second;
}

const Counts& operators_in(const Composition& composition, const std::string& delegate) {
  static const Counts none;
  const auto found = composition.operators.find(delegate);
  return found == composition.operators.end() ? none : found->second;
}

}  // namespace tonnage::formats
