#include "formats/value_reader.hpp"

#include <protozero/varint.hpp>

#include "formats/element_types.hpp"
#include "formats/numbers.hpp"
#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

// Varints have no fixed positions, so a tensor of them is read whole.
constexpr std::uint64_t max_varint_tensor_size = 16 * mib;
constexpr std::uint64_t max_window_size = 256 * mib;

const ElementType* element_type_of(const Tensor& tensor) {
  if (tensor.dtype.empty()) throw Malformed("it has no dtype");
  if (tensor.coding == Coding::unknown)
    throw Malformed("it is packed or scaled in a way that tonnage cannot undo");
  const ElementType* type =
      find_element_type(tensor.coding == Coding::biased ? "u" + tensor.dtype.substr(1) : tensor.dtype);
  if (type == nullptr) throw Malformed("tonnage cannot read the values of {}", tensor.dtype);
  return type;
}

}  // namespace

ElementReader::ElementReader(const Tensor& tensor, std::string file)
    : tensor_(tensor),
      file_(std::move(file)),
      type_(element_type_of(tensor)),
      count_(element_count(tensor.shape)) {
  std::uint64_t stored = count_;
  if (count_ > 0 && !tensor.shape.empty() && std::cmp_greater(tensor.padded_row, tensor.shape.back())) {
    row_ = tensor.shape.back();
    stored = element_count(
        {static_cast<std::int64_t>(count_ / row_), static_cast<std::int64_t>(tensor.padded_row)});
  }
  if (tensor.coding != Coding::varints && type_->bytes_for(stored) != tensor.size)
    throw Malformed("its size does not match its shape");
  if (tensor.coding == Coding::varints &&
      std::max(tensor.size, type_->bytes_for(stored)) > max_varint_tensor_size)
    throw Malformed("it is a list of varints of over {}", format_size(max_varint_tensor_size));
}

bool ElementReader::needs_scales() const {
  return type_->needs_scales;
}

std::uint64_t ElementReader::with_padding(std::uint64_t index) const {
  return row_ == 0 ? index : index / row_ * tensor_.padded_row + index % row_;
}

void ElementReader::load(std::uint64_t first, std::uint64_t count, const ByteSource& source) {
  if (tensor_.coding == Coding::varints) return load_varints(source);
  window_start_ = with_padding(first) / type_->block_elements * type_->block_elements;
  const std::uint64_t size = type_->bytes_for(with_padding(first + count - 1) + 1 - window_start_);
  if (size > max_window_size) throw Malformed("its rows are too long");
  window_.resize(size);
  source({file_, tensor_.offset + type_->bytes_for(window_start_), window_, true});
}

// Each varint holds the bits of one block, so this makes the window the whole tensor in its plain coding.
void ElementReader::load_varints(const ByteSource& source) {
  if (!window_.empty()) return;
  std::string text(tensor_.size, '\0');
  source({file_, tensor_.offset, mutable_bytes_of(text)});
  std::vector<std::uint8_t> plain(type_->bytes_for(with_padding(count_ - 1) + 1));
  const char* next = text.data();
  const char* end = next + text.size();
  try {
    for (std::size_t i = 0; i < plain.size(); i += type_->block_bytes) {
      const std::uint64_t bits = protozero::decode_varint(&next, end);
      std::memcpy(&plain[i], &bits, std::min<std::size_t>(type_->block_bytes, sizeof bits));
    }
  } catch (const protozero::exception&) {
    next = nullptr;
  }
  if (next != end) throw Malformed("its size does not match its shape");
  window_ = std::move(plain);
}

void ElementReader::decode(std::uint64_t first, std::span<double> into) const {
  for (std::uint64_t done = 0; done < into.size();) {
    const std::uint64_t index = first + done;
    const std::uint64_t count =
        std::min<std::uint64_t>(into.size() - done, row_ == 0 ? UINT64_MAX : row_ - index % row_);
    type_->decode(window_.data(), with_padding(index) - window_start_, into.subspan(done, count));
    done += count;
  }
  if (tensor_.bias == 0) return;
  const double bias = tensor_.bias;
  const double one = 1;
  dequantize(into, {&bias, 1}, {&one, 1});
}

bool ElementReader::has_remainders() const {
  return type_->decode_remainders != nullptr && row_ == 0;
}

void ElementReader::decode_remainders(std::uint64_t first, std::span<double> into) const {
  if (has_remainders()) return type_->decode_remainders(window_.data(), first - window_start_, into);
  std::ranges::fill(into, 0);
}

ValueReader::ValueReader(const Tensor& tensor) : tensor_(tensor), elements_(tensor, "") {
  if (!tensor.quantization || count() == 0) return;
  const Quantization& quantization = *tensor.quantization;
  open_parameters(quantization.scales, scales_);
  open_parameters(quantization.zero_points, zero_points_);
  if (!scales_.varies() && !zero_points_.varies()) {
    inner_ = count();
    return;
  }
  if (quantization.axis < 0 || quantization.axis >= std::ssize(tensor.shape) || quantization.group_size < 0)
    throw Malformed("its scales do not match its shape");
  axis_ = tensor.shape[quantization.axis];
  inner_ = element_count({tensor.shape.begin() + quantization.axis + 1, tensor.shape.end()});
  group_ = std::min<std::uint64_t>(quantization.group_size, axis_);
  groups_ = group_ == 0 ? axis_ : (axis_ + group_ - 1) / group_;
  for (const Parameters* parameters : {&scales_, &zero_points_}) {
    if (parameters->varies() && parameters->array->count() != parameter_of(count() - 1) + 1)
      throw Malformed("its scales do not match its shape");
  }
}

void ValueReader::open_parameters(const Parameter& parameter, Parameters& parameters) {
  if (parameter.is_missing) throw Malformed("its scales are in a file that is not here");
  parameters.numbers = {parameter.number};
  if (!parameter.array) return;
  try {
    parameters.array.emplace(*parameter.array, parameter.file);
  } catch (const Malformed& malformed) {
    throw Malformed("its scales or zero points cannot be read: {}", malformed.reason);
  }
  if (parameters.array->count() == 0) throw Malformed("its scales do not match its shape");
}

std::uint64_t ValueReader::parameter_of(std::uint64_t element) const {
  const std::uint64_t line = element / inner_;
  if (group_ == 0) return line % axis_;
  return (line / axis_ * groups_ + line % axis_ / group_) * inner_ + element % inner_;
}

// Returns the first parameter that these elements may need, and how many follow from it.
std::pair<std::uint64_t, std::uint64_t> ValueReader::parameters_between(std::uint64_t first,
                                                                        std::uint64_t last) const {
  if (group_ == 0 && first / inner_ / axis_ != last / inner_ / axis_) return {0, axis_};
  const std::uint64_t begin = parameter_of(first - first % inner_);
  return {begin, parameter_of(last - last % inner_ + inner_ - 1) + 1 - begin};
}

void ValueReader::load(std::uint64_t first, std::uint64_t count, const ByteSource& source) {
  elements_.load(first, count, source);
  for (Parameters* parameters : {&scales_, &zero_points_}) {
    if (!parameters->array) continue;
    const auto [begin, size] = parameters->varies() ? parameters_between(first, first + count - 1)
                                                    : std::pair<std::uint64_t, std::uint64_t>(0, 1);
    if (size > max_window_size / sizeof(double)) throw Malformed("it has too many scales");
    parameters->first = begin;
    parameters->numbers.resize(size);
    parameters->array->load(begin, size, [&](const ByteRequest& request) {
      source({request.file, request.offset, request.into});
    });
    parameters->array->decode(begin, parameters->numbers);
  }
}

void ValueReader::decode(std::uint64_t first, std::span<double> into) const {
  elements_.decode(first, into);
  if (!tensor_.quantization) return;
  // Along a run, either all elements share their parameters, or each has the next ones.
  const bool is_shared = group_ == 0 ? inner_ > 1 : inner_ == 1;
  while (!into.empty()) {
    std::uint64_t run = inner_ > 1 ? inner_ - first % inner_ : axis_ - first % axis_;
    if (group_ > 0 && inner_ == 1) run = std::min(run, group_ - first % axis_ % group_);
    run = std::min<std::uint64_t>(run, into.size());
    const std::uint64_t index = parameter_of(first);
    const auto of_run = [&](const Parameters& parameters) {
      const std::span<const double> numbers = parameters.numbers;
      return parameters.varies() ? numbers.subspan(index - parameters.first, is_shared ? 1 : run) : numbers;
    };
    dequantize(into.first(run), of_run(zero_points_), of_run(scales_));
    first += run;
    into = into.subspan(run);
  }
}

}  // namespace tonnage::formats
