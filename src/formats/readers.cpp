#include "formats/readers.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tonnage::formats {
namespace {

void add_to_count(Counts& counts, const std::string& name, std::uint64_t count) {
  constexpr std::size_t max_kinds = 4096;
  counts[counts.size() < max_kinds || counts.contains(name) ? name : std::string(other_names)] += count;
}

}  // namespace

void TableBuilder::add(Tensor tensor) {
  check_and_rename(tensor, 0);
  if (tensor.offset > input_.size() || tensor.size > input_.size() - tensor.offset)
    throw Malformed("it ends before its tensor {} does", quote(tensor.name));
  table_.tensors.push_back(std::move(tensor));
}

void TableBuilder::add_external(std::string location, Tensor tensor) {
  check_and_rename(tensor, location.size());
  table_.external.push_back({std::move(location), std::move(tensor)});
}

void TableBuilder::add_named_weight(Tensor tensor) {
  check_tensor_count(table_.named_weights.size() + 1);
  table_.named_weights.push_back(std::move(tensor));
}

void TableBuilder::add_further_use(Tensor tensor) {
  if (!tensor.place || table_.further_uses.size() == max_tensors) return;
  tensor.name = describe_place(*tensor.place);
  table_.further_uses.push_back(std::move(tensor));
}

void TableBuilder::count_operator(const std::string& delegate, const std::string& name, std::uint64_t count) {
  add_to_count(table_.operators[delegate], name, count);
}

void TableBuilder::count_delegate_call(const std::string& delegate) {
  add_to_count(table_.delegate_calls, delegate, 1);
}

void TableBuilder::for_each_tensor(const std::function<void(Tensor&)>& visit) {
  for (Tensor& tensor : table_.tensors) visit(tensor);
  for (ExternalTensor& external : table_.external) visit(external.tensor);
}

void TableBuilder::try_to_read(std::string_view what, const std::function<void()>& read) {
  try {
    read();
  } catch (const Malformed& malformed) {
    if (table_.problem.empty()) table_.problem = fmt::format("{} cannot be read: {}", what, malformed.reason);
  }
}

void TableBuilder::check_and_rename(Tensor& tensor, std::size_t more_text) {
  constexpr std::size_t max_text_size = 32 * mib;
  text_size_ += tensor.name.size() + tensor.dtype.size() + more_text;
  check_tensor_count(table_.tensors.size() + table_.external.size() + 1);
  if (tensor.name.size() > max_name_size || text_size_ > max_text_size)
    throw Malformed("its names are too long");
  check_rank(tensor.shape.size());
  for (std::size_t uses = 0; (uses = ++uses_of_name_[tensor.name]) > 1;)
    tensor.name += fmt::format("#{}", uses);
}

std::string path_between(const std::string& from, const std::string& to) {
  const os::Path start = os::Path(from).lexically_normal();
  const os::Path target = os::Path(to).lexically_normal();
  return start == target ? "" : target.lexically_relative(start.parent_path()).string();
}

void rebase_parameters(Tensor& tensor, const std::string& model, const std::string& holder) {
  if (!tensor.quantization) return;
  Quantization quantization = *tensor.quantization;
  for (std::string* file : {&quantization.scales.file, &quantization.zero_points.file})
    *file = path_between(holder, file->empty() ? model : (os::Path(model).parent_path() / *file).string());
  tensor.quantization = std::make_shared<Quantization>(std::move(quantization));
}

void check_tensor_count(std::uint64_t count) {
  if (count > max_tensors) throw Malformed("it has more than {} tensors", max_tensors);
}

void check_rank(std::uint64_t rank) {
  if (rank > max_rank) throw Malformed("a tensor has more than {} dimensions", max_rank);
}

std::uint64_t element_count(const std::vector<std::int64_t>& shape) {
  // The limit is small enough to multiply by any element's size without overflow.
  constexpr std::int64_t most = std::int64_t{1} << 48;
  std::int64_t count = 1;
  for (const std::int64_t dimension : shape) {
    if (dimension < 0 || (dimension > 0 && count > most / dimension))
      throw Malformed("a tensor has an impossible shape");
    count *= dimension;
  }
  return count;
}

nlohmann::json parse_json_table(std::string_view text) {
  // The library's own way to limit a parse takes quadratic time on a wide object.
  const auto opens = [](char c) { return c == '[' || c == '{'; };
  if (std::cmp_greater(std::ranges::count_if(text, opens), 4 * max_tensors))
    throw Malformed("its table has too many entries");
  return nlohmann::json::parse(text);
}

std::int64_t whole_number(const nlohmann::json& value) {
  if (!value.is_number_unsigned() || value.get<std::int64_t>() < 0)
    throw Malformed("its table has an impossible number");
  return value.get<std::int64_t>();
}

}  // namespace tonnage::formats
