// GGUF 2 and 3: key-value pairs, a record for each tensor, and the aligned data.
#include <algorithm>
#include <array>

#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

// A type stores its weights in blocks, each of `weights` weights in `bytes` bytes.
struct GgmlType {
  std::uint32_t code;
  std::string_view name;
  std::uint32_t weights;
  std::uint32_t bytes;
};

constexpr std::array<GgmlType, 32> ggml_types = {{
    {0, "f32", 1, 4},         {1, "f16", 1, 2},         {2, "q4_0", 32, 18},     {3, "q4_1", 32, 20},
    {6, "q5_0", 32, 22},      {7, "q5_1", 32, 24},      {8, "q8_0", 32, 34},     {10, "q2_k", 256, 84},
    {11, "q3_k", 256, 110},   {12, "q4_k", 256, 144},   {13, "q5_k", 256, 176},  {14, "q6_k", 256, 210},
    {15, "q8_k", 256, 292},   {16, "iq2_xxs", 256, 66}, {17, "iq2_xs", 256, 74}, {18, "iq3_xxs", 256, 98},
    {19, "iq1_s", 256, 50},   {20, "iq4_nl", 32, 18},   {21, "iq3_s", 256, 110}, {22, "iq2_s", 256, 82},
    {23, "iq4_xs", 256, 136}, {24, "i8", 1, 1},         {25, "i16", 1, 2},       {26, "i32", 1, 4},
    {27, "i64", 1, 8},        {28, "f64", 1, 8},        {29, "iq1_m", 256, 56},  {30, "bf16", 1, 2},
    {34, "tq1_0", 256, 54},   {35, "tq2_0", 256, 66},   {39, "mxfp4", 32, 17},   {40, "nvfp4", 64, 36},
}};

class GgufHeader {
public:
  explicit GgufHeader(Input& input) : input_(input) {}

  [[nodiscard]] std::uint64_t position() const { return position_; }

  template <typename Integer>
  Integer number() {
    return input_.number<Integer>(skip(sizeof(Integer)));
  }

  std::string text() {
    const auto size = number<std::uint64_t>();
    return input_.read(skip(size), size, max_name_size);
  }

  // This recurses, because an array may hold arrays.
  void skip_values(std::uint32_t type, std::uint64_t count, int depth = 0) {
    constexpr std::array<std::uint8_t, 13> sizes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    constexpr std::uint32_t string_type = 8;
    if (type >= sizes.size() || count > max_size || depth > 8) throw Malformed("its metadata is impossible");
    skip(count * sizes[type]);
    for (; sizes[type] == 0 && count > 0; --count) {
      if (type == string_type) {
        skip(number<std::uint64_t>());
      } else {
        const auto element_type = number<std::uint32_t>();
        skip_values(element_type, number<std::uint64_t>(), depth + 1);
      }
    }
  }

private:
  static constexpr std::uint64_t max_size = 256 * mib;

  // Returns where the skipped bytes start.
  std::uint64_t skip(std::uint64_t size) {
    input_.require(position_, size);
    if (position_ + size > max_size) throw Malformed("its header is over {}", format_size(max_size));
    return std::exchange(position_, position_ + size);
  }

  Input& input_;
  std::uint64_t position_ = 4;
};

// Returns the alignment of the data.
std::uint64_t read_gguf_metadata(GgufHeader& header, std::uint64_t pairs) {
  constexpr std::uint32_t uint32_type = 4;
  std::uint64_t alignment = 32;
  for (; pairs > 0; --pairs) {
    const std::string key = header.text();
    if (const auto type = header.number<std::uint32_t>(); key == "general.alignment" && type == uint32_type) {
      alignment = header.number<std::uint32_t>();
    } else {
      header.skip_values(type, 1);
    }
  }
  if (alignment == 0) throw Malformed("its alignment is 0");
  return alignment;
}

constexpr std::uint64_t unknown_size = UINT64_MAX;

// The tensor's offset counts from the start of the data.
Tensor read_gguf_record(GgufHeader& header) {
  Tensor tensor{.name = header.text()};
  const auto rank = header.number<std::uint32_t>();
  check_rank(rank);
  // The file has the innermost dimension first, and every other format has it last.
  tensor.shape.resize(rank);
  std::generate(tensor.shape.rbegin(), tensor.shape.rend(), [&] { return header.number<std::int64_t>(); });
  const auto code = header.number<std::uint32_t>();
  const auto* type = std::ranges::find(ggml_types, code, &GgmlType::code);
  const bool is_known = type != ggml_types.end();
  tensor.dtype = is_known ? std::string(type->name) : fmt::format("type {}", code);
  tensor.size = is_known ? element_count(tensor.shape) / type->weights * type->bytes : unknown_size;
  tensor.offset = header.number<std::uint64_t>();
  return tensor;
}

}  // namespace

void read_gguf(Input& input, TableBuilder& table) {
  GgufHeader header(input);
  if (const auto version = header.number<std::uint32_t>(); version != 2 && version != 3)
    throw Malformed("only its little-endian versions 2 and 3 are known");
  const auto count = header.number<std::uint64_t>();
  check_tensor_count(count);
  const std::uint64_t alignment = read_gguf_metadata(header, header.number<std::uint64_t>());
  std::vector<Tensor> tensors;
  while (tensors.size() < count) tensors.push_back(read_gguf_record(header));

  const std::uint64_t data_offset = (header.position() + alignment - 1) / alignment * alignment;
  std::ranges::stable_sort(tensors, {}, &Tensor::offset);
  for (std::size_t i = 0; i < count; ++i) {
    Tensor& tensor = tensors[i];
    input.require(data_offset, tensor.offset);
    // New types of quantisation keep appearing, and one must not hide the rest of the table.
    if (tensor.size == unknown_size)
      tensor.size = (i + 1 < count ? tensors[i + 1].offset : input.size() - data_offset) - tensor.offset;
    tensor.offset += data_offset;
    table.add(std::move(tensor));
  }
}

}  // namespace tonnage::formats
