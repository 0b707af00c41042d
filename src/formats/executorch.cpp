// ExecuTorch's programs (.pte) and data files (.ptd): a FlatBuffer, and then segments of data.
#include <algorithm>
#include <array>
#include <set>

#include <flatbuffers/flatbuffers.h>

#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

// A FlatBuffers table, read by field number and verified as it is read. An absent table has only absent
// fields, and an absent field is zero or empty. Every member throws Malformed.
class FlatTable {
public:
  // `verifier` is over `buffer`, and both outlive every table.
  static FlatTable root(Bytes buffer, flatbuffers::Verifier& verifier) {
    const auto offset = verifier.VerifyOffset(0);
    require(offset != 0);
    return {reinterpret_cast<const flatbuffers::Table*>(&buffer[offset]), verifier};
  }

  explicit operator bool() const { return table_ != nullptr; }

  template <typename Number>
  [[nodiscard]] Number number(int field) const {
    if (table_ == nullptr) return 0;
    require(table_->VerifyField<Number>(*verifier_, slot(field), sizeof(Number)));
    return table_->GetField<Number>(slot(field), 0);
  }

  [[nodiscard]] std::string_view text(int field) const { return text_of(bytes(field)); }

  [[nodiscard]] Bytes bytes(int field) const {
    const auto* found = vector<std::uint8_t>(field);
    return found == nullptr ? Bytes() : Bytes(found->data(), found->size());
  }

  // Returns the length of a vector of numbers or tables.
  [[nodiscard]] std::size_t count(int field) const { return bytes(field).size(); }

  template <typename Number>
  [[nodiscard]] Number number_at(int field, std::uint64_t index) const {
    require(index < count(field));
    return load_unaligned<Number>(vector<Number>(field)->Data() + index * sizeof(Number));
  }

  [[nodiscard]] FlatTable child(int field) const { return {pointer<flatbuffers::Table>(field), *verifier_}; }

  [[nodiscard]] FlatTable child_at(int field, std::uint64_t index) const {
    require(index < count(field));
    return {vector<flatbuffers::Offset<flatbuffers::Table>>(field)->Get(index), *verifier_};
  }

private:
  FlatTable(const flatbuffers::Table* table, flatbuffers::Verifier& verifier)
      : table_(table), verifier_(&verifier) {
    require(table == nullptr || (table->VerifyTableStart(verifier) && verifier.EndTable()));
  }

  static void require(bool verified) {
    if (!verified) throw Malformed("its FlatBuffer is broken");
  }

  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  template <typename Target>
  [[nodiscard]] const Target* pointer(int field) const {
    if (table_ == nullptr) return nullptr;
    require(table_->VerifyOffset(*verifier_, slot(field)));
    return table_->GetPointer<const Target*>(slot(field));
  }

  template <typename Element>
  [[nodiscard]] const flatbuffers::Vector<Element>* vector(int field) const {
    const auto* found = pointer<flatbuffers::Vector<Element>>(field);
    require(verifier_->VerifyVector(found));
    return found;
  }

  const flatbuffers::Table* table_;
  flatbuffers::Verifier* verifier_;
};

// The field numbers of each table.
namespace field {
enum Program { plans = 1, constant_buffers, inline_delegates, segments, constants, mutable_data, named_data };
enum DataFile { file_segments = 1, file_named_data };
enum Plan { values = 2, delegates = 7 };
enum Value { value_kind, value };
enum Tensor { scalar_type, sizes = 2, data_index = 5, allocation, extra = 9 };
enum Extra { mutable_data_index, full_name, data_location };
enum Delegate { backend, processed };
enum Processed { blob_location, blob_index };
enum Segment { segment_offset, segment_size };
enum Offsets { offsets_segment, offsets };
enum NamedData { key, key_segment, layout };
enum Layout { layout_type, layout_sizes };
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

// Returns a tensor with only its dtype, shape and size set.
Tensor typed_tensor(const FlatTable& description, int type_field, int sizes_field) {
  const auto code = description.number<std::int8_t>(type_field);
  const auto* type = std::ranges::find(scalar_types, code, &ScalarType::code);
  if (type == scalar_types.end()) throw Malformed("its element type {} is not known", code);
  Tensor tensor{.dtype = std::string(type->name)};
  for (std::size_t i = 0; i < std::min(description.count(sizes_field), max_rank + 1); ++i)
    tensor.shape.push_back(description.number_at<std::int32_t>(sizes_field, i));
  tensor.size = element_count(tensor.shape) * type->bytes;
  return tensor;
}

// Reads the parts that .pte and .ptd files share.
class SegmentedFile {
public:
  SegmentedFile(Input& input, std::uint64_t flatbuffer_end, std::uint64_t segments_offset, int segments_field)
      : input_(input),
        buffer_(input.read(0, flatbuffer_end)),
        // Limit the tables visited, since shared tables let a small buffer stand for any amount of work.
        verifier_(bytes_of(buffer_).data(), buffer_.size(), 1, buffer_.size()),
        root_(FlatTable::root(bytes_of(buffer_), verifier_)),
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
    const Bytes data = root_.child_at(buffers_field, index).bytes(field::contents);
    if (data.empty()) return {};
    return {.offset = static_cast<std::uint64_t>(data.data() - bytes_of(buffer_).data()),
            .size = data.size()};
  }

  void add_named_data(int named_field, TableBuilder& table) const {
    for (std::size_t i = 0; i < root_.count(named_field); ++i) {
      const FlatTable named = root_.child_at(named_field, i);
      const Tensor place = segment(named.number<std::uint32_t>(field::key_segment));
      const FlatTable layout = named.child(field::layout);
      Tensor tensor = layout ? typed_tensor(layout, field::layout_type, field::layout_sizes) : Tensor();
      std::tie(tensor.name, tensor.offset, tensor.size) =
          std::tuple(named.text(field::key), place.offset, place.size);
      table.add(std::move(tensor));
    }
  }

private:
  const Input& input_;
  const std::string buffer_;
  flatbuffers::Verifier verifier_;
  const FlatTable root_;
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
    Tensor tensor = typed_tensor(value, field::scalar_type, field::sizes);
    if (offsets.count(field::offsets) == 0) {
      tensor.offset = file_.inline_data(field::constant_buffers, index).offset;
    } else {
      tensor.offset = file_.segment(offsets.number<std::uint32_t>(field::offsets_segment)).offset +
                      offsets.number_at<std::uint64_t>(field::offsets, index);
    }
    tensor.name = extra.text(field::full_name).substr(0, max_name_size);
    if (tensor.name.empty()) tensor.name = fmt::format("{}#{}", is_mutable ? "buffer" : "constant", index);
    add_once(std::move(tensor));
  }

  void read_delegate(const FlatTable& delegate) {
    const FlatTable blob = delegate.child(field::processed);
    const auto index = blob.number<std::uint32_t>(field::blob_index);
    const bool is_inline = blob.number<std::int8_t>(field::blob_location) == 0;
    Tensor tensor = is_inline ? file_.inline_data(field::inline_delegates, index) : file_.segment(index);
    tensor.name = fmt::format("{}#{}", delegate.text(field::backend).substr(0, 256), delegate_count_++);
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
}

void read_ptd(Input& input, TableBuilder& table) {
  if (input.read(8, 4) != "FH01") throw Malformed("its header is of an unknown version");
  const SegmentedFile file(input, input.number<std::uint64_t>(16) + input.number<std::uint64_t>(24),
                           input.number<std::uint64_t>(32), field::file_segments);
  file.add_named_data(field::file_named_data, table);
}

}  // namespace tonnage::formats
