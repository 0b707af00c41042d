// ExecuTorch's programs (.pte) and data files (.ptd): a FlatBuffer, and then segments of data.
#include <algorithm>
#include <array>
#include <set>

#include "formats/flat_buffer.hpp"
#include "formats/xnnpack.hpp"

namespace tonnage::formats {
namespace {

// The field numbers of each table.
namespace field {
enum Program { plans = 1, constant_buffers, inline_delegates, segments, constants, mutable_data, named_data };
enum DataFile { file_segments = 1, file_named_data };
enum Plan { method_name, values = 2, chains = 5, operators, delegates };
enum Chain { instructions = 2 };
enum Instruction { instruction_kind, call };
enum Call { callee };
enum Operator { operator_name, overload };
enum Value { value_kind, value };
enum Tensor { scalar_type, sizes = 2, dim_order, data_index = 5, allocation, extra = 9 };
enum Extra { mutable_data_index, full_name, data_location };
enum Delegate { backend, processed };
enum Processed { blob_location, blob_index };
enum Segment { segment_offset, segment_size };
enum Offsets { offsets_segment, offsets };
enum NamedData { key, key_segment, layout };
enum Layout { layout_type, layout_sizes, layout_dim_order };
enum Buffer { contents };
}  // namespace field

struct ScalarType {
  std::int8_t code;
  std::string_view name;
  std::uint32_t bytes;
};

constexpr std::array<ScalarType, 23> scalar_types = {{
    {0, "u8", 1},      {1, "i8", 1},       {2, "i16", 2},      {3, "i32", 4},          {4, "i64", 8},
    {5, "f16", 2},     {6, "f32", 4},      {7, "f64", 8},      {11, "bool", 1},        {12, "qint8", 1},
    {13, "quint8", 1}, {14, "qint32", 4},  {15, "bf16", 2},    {16, "quint4x2", 1},    {17, "quint2x4", 1},
    {22, "bits16", 2}, {23, "f8_e5m2", 1}, {24, "f8_e4m3", 1}, {25, "f8_e5m2fnuz", 1}, {26, "f8_e4m3fnuz", 1},
    {27, "u16", 2},    {28, "u32", 4},     {29, "u64", 8},
}};

// `order` lists the dimensions from the outermost in memory to the innermost.
std::vector<std::int64_t> strides_for(const std::vector<std::int64_t>& shape,
                                      const std::vector<std::int64_t>& order) {
  if (std::ranges::is_sorted(order) || order.size() != shape.size()) return {};
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    if (std::cmp_greater_equal(order[i], shape.size()) || strides[order[i]] != 0) return {};
    strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return strides;
}

// Returns a tensor with only its dtype, shape, strides and size set.
Tensor typed_tensor(const FlatTable& description, int type_field, int sizes_field, int order_field) {
  const auto code = description.number<std::int8_t>(type_field);
  const auto* type = std::ranges::find(scalar_types, code, &ScalarType::code);
  if (type == scalar_types.end()) throw Malformed("its element type {} is not known", code);
  Tensor tensor{.dtype = std::string(type->name), .shape = description.dimensions<std::int32_t>(sizes_field)};
  tensor.size = element_count(tensor.shape) * type->bytes;
  if (tensor.size > 0)
    tensor.strides = strides_for(tensor.shape, description.dimensions<std::uint8_t>(order_field));
  return tensor;
}

// Reads the parts that .pte and .ptd files share.
class SegmentedFile {
public:
  SegmentedFile(Input& input, std::uint64_t flatbuffer_end, std::uint64_t segments_offset, int segments_field)
      : input_(input),
        bytes_(input.read(0, flatbuffer_end)),
        segments_offset_(segments_offset),
        segments_field_(segments_field) {}

  [[nodiscard]] const FlatTable& root() const { return root_; }

  [[nodiscard]] Tensor segment(std::uint64_t index) const {
    const FlatTable found = root_.child_at(segments_field_, index);
    const auto offset = found.number<std::uint64_t>(field::segment_offset);
    input_.require(segments_offset_, offset);
    return {.offset = segments_offset_ + offset, .size = found.number<std::uint64_t>(field::segment_size)};
  }

  // Locates data that is in one of the root's buffers rather than in a segment.
  [[nodiscard]] Tensor inline_data(int buffers_field, std::uint64_t index) const {
    const auto data = root_.child_at(buffers_field, index).vector(field::contents);
    return data.count == 0 ? Tensor() : Tensor{.offset = data.offset, .size = data.count};
  }

  [[nodiscard]] Tensor blob_of(const FlatTable& delegate) const {
    const FlatTable blob = delegate.child(field::processed);
    const auto index = blob.number<std::uint32_t>(field::blob_index);
    const bool is_inline = blob.number<std::int8_t>(field::blob_location) == 0;
    return is_inline ? inline_data(field::inline_delegates, index) : segment(index);
  }

  void add_named_data(int named_field, TableBuilder& table) const {
    for (std::size_t i = 0; i < root_.count(named_field); ++i) {
      const FlatTable named = root_.child_at(named_field, i);
      const Tensor place = segment(named.number<std::uint32_t>(field::key_segment));
      const FlatTable layout = named.child(field::layout);
      Tensor tensor =
          layout ? typed_tensor(layout, field::layout_type, field::layout_sizes, field::layout_dim_order)
                 : Tensor();
      std::tie(tensor.name, tensor.offset, tensor.size) =
          std::tuple(named.text(field::key, max_name_size + 1), place.offset, place.size);
      table.add(std::move(tensor));
    }
  }

private:
  const Input& input_;
  StringInput bytes_;
  FlatBuffer buffer_{bytes_};
  const FlatTable root_ = buffer_.root();
  const std::uint64_t segments_offset_;
  const int segments_field_;
};

// Methods share constants and delegates, and each is listed once.
class ProgramReader {
public:
  ProgramReader(const SegmentedFile& file, TableBuilder& table) : file_(file), table_(table) {}

  void read_method(const FlatTable& plan) {
    constexpr std::uint8_t tensor_kind = 5;
    for (std::size_t i = 0; i < plan.count(field::values); ++i) {
      const FlatTable value = plan.child_at(field::values, i);
      if (value.number<std::uint8_t>(field::value_kind) == tensor_kind) read_value(value.child(field::value));
    }
    for (std::size_t i = 0; i < plan.count(field::delegates); ++i)
      read_delegate(plan.child_at(field::delegates, i));
  }

private:
  void read_value(const FlatTable& value) {
    const auto index = value.number<std::uint32_t>(field::data_index);
    if (index == 0) return;
    const FlatTable extra = value.child(field::extra);
    if (extra.number<std::int8_t>(field::data_location) != 0) return;  // in a .ptd
    const bool is_mutable = static_cast<bool>(value.child(field::allocation));
    const FlatTable offsets =
        is_mutable ? file_.root().child_at(field::mutable_data,
                                           extra.number<std::uint64_t>(field::mutable_data_index))
                   : file_.root().child(field::constants);
    Tensor tensor = typed_tensor(value, field::scalar_type, field::sizes, field::dim_order);
    if (offsets.count(field::offsets) == 0) {
      tensor.offset = file_.inline_data(field::constant_buffers, index).offset;
    } else {
      tensor.offset = file_.segment(offsets.number<std::uint32_t>(field::offsets_segment)).offset +
                      offsets.number_at<std::uint64_t>(field::offsets, index);
    }
    tensor.name = extra.text(field::full_name, max_name_size);
    if (tensor.name.empty()) tensor.name = fmt::format("{}#{}", is_mutable ? "buffer" : "constant", index);
    add_once(std::move(tensor));
  }

  void read_delegate(const FlatTable& delegate) {
    Tensor tensor = file_.blob_of(delegate);
    tensor.name = fmt::format("{}#{}", delegate.text(field::backend), delegate_count_++);
    add_once(std::move(tensor));
  }

  void add_once(Tensor tensor) {
    if (listed_.emplace(tensor.offset, tensor.size).second) table_.add(std::move(tensor));
  }

  const SegmentedFile& file_;
  TableBuilder& table_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> listed_;
  std::size_t delegate_count_ = 0;
};

// Counts what each method calls, and hands XNNPACK's blobs to their reader.
void read_calls(const SegmentedFile& file, const FlatTable& plan, XnnpackDelegates& xnnpack,
                TableBuilder& table) {
  enum Kind : std::uint8_t { kernel_call = 1, delegate_call = 2 };
  const auto read_instruction = [&](const FlatTable& instruction) {
    const auto kind = instruction.number<std::uint8_t>(field::instruction_kind);
    if (kind != kernel_call && kind != delegate_call) return;
    const FlatTable callee =
        plan.child_at(kind == kernel_call ? field::operators : field::delegates,
                      instruction.child(field::call).number<std::uint32_t>(field::callee));
    if (kind == kernel_call) {
      const std::string overload = callee.text(field::overload);
      table.count_operator("", callee.text(field::operator_name) + (overload.empty() ? "" : "." + overload));
      return;
    }
    const std::string backend = callee.text(field::backend);
    table.count_delegate_call(backend);
    if (backend == xnnpack_backend) xnnpack.add_call(file.blob_of(callee));
  };
  for (std::size_t i = 0; i < plan.count(field::chains); ++i) {
    const FlatTable chain = plan.child_at(field::chains, i);
    for (std::size_t j = 0; j < chain.count(field::instructions); ++j)
      read_instruction(chain.child_at(field::instructions, j));
  }
  xnnpack.end_method(plan.text(field::method_name));
}

// A program may have hundreds of small graphs side by side. Reading them all at once first saves a stored
// file a round trip for each.
void prefetch_graphs(Input& input, TableBuilder& table) {
  std::uint64_t begin = input.size();
  std::uint64_t end = 0;
  std::uint64_t with_padding = 0;
  table.for_each_tensor([&](const Tensor& blob) {
    if (!blob.name.starts_with(xnnpack_backend) || blob.size > 64 * kib) return;
    begin = std::min(begin, blob.offset);
    end = std::max(end, blob.end());
    with_padding += blob.size + 16 * kib;
  });
  if (begin < end && end - begin <= std::min(with_padding, 8 * mib)) input.read(begin, end - begin);
}

}  // namespace

void read_pte(Input& input, TableBuilder& table) {
  // A program without segments has no header, and is all FlatBuffer.
  const bool has_header = input.read(8, 4) == "eh00";
  const SegmentedFile file(input, has_header ? input.number<std::uint64_t>(16) : input.size(),
                           has_header ? input.number<std::uint64_t>(24) : 0, field::segments);
  ProgramReader program(file, table);
  for (std::size_t i = 0; i < file.root().count(field::plans); ++i)
    program.read_method(file.root().child_at(field::plans, i));
  file.add_named_data(field::named_data, table);
  prefetch_graphs(input, table);
  XnnpackDelegates xnnpack(input, table);
  table.try_to_read("its operators", [&] {
    for (std::size_t i = 0; i < file.root().count(field::plans); ++i)
      read_calls(file, file.root().child_at(field::plans, i), xnnpack, table);
  });
  xnnpack.shorten_blobs();
}

void read_ptd(Input& input, TableBuilder& table) {
  if (input.read(8, 4) != "FH01") throw Malformed("its header is of an unknown version");
  const SegmentedFile file(input, input.number<std::uint64_t>(16) + input.number<std::uint64_t>(24),
                           input.number<std::uint64_t>(32), field::file_segments);
  file.add_named_data(field::file_named_data, table);
}

}  // namespace tonnage::formats
