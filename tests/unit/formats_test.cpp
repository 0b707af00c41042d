// The tables of model files that are built in memory.
#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include "base/binary.hpp"
#include "formats/table.hpp"
#include "support.hpp"

namespace tonnage::formats {

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << fmt::format("{} {} [{}] at {}+{} strides [{}]", tensor.name, tensor.dtype,
                            fmt::join(tensor.shape, ","), tensor.offset, tensor.size,
                            fmt::join(tensor.strides, ","));
}

}  // namespace tonnage::formats

namespace tonnage::test {
namespace {

using TensorList = std::vector<formats::Tensor>;

class MemoryInput final : public formats::Input {
public:
  explicit MemoryInput(std::string_view contents) : Input(contents.size()), contents_(contents) {}

private:
  void fill(std::uint64_t offset, MutableBytes into) override {
    std::ranges::copy(contents_.substr(offset, into.size()), into.begin());
  }

  std::string_view contents_;
};

formats::Table table_in(std::string_view contents) {
  MemoryInput input(contents);
  return formats::read_table(input);
}

void expect_tensors(const formats::Table& table, const std::string& format, const TensorList& tensors) {
  EXPECT_EQ(table.format, format);
  EXPECT_EQ(table.problem, "");
  EXPECT_EQ(table.tensors, tensors);
}

// The data starts at 256.
std::string safetensors_file() {
  std::string header = R"({"__metadata__":{"format":"pt"},)"
                       R"("bias":{"dtype":"F32","shape":[2],"data_offsets":[12,20]},)"
                       R"("weight":{"dtype":"BF16","shape":[2,3],"data_offsets":[0,12]}})";
  header.resize(248, ' ');
  BinaryWriter file;
  file.number<std::uint64_t>(header.size());
  return file.written() + header + std::string(20, 'w');
}

// The header is 196 bytes, so with its alignment of 64 the data starts at 256.
std::string gguf_file(std::uint32_t first_type = 8) {
  BinaryWriter file;
  const auto u32 = [&](std::uint32_t value) { file.number(value); };
  const auto u64 = [&](std::uint64_t value) { file.number(value); };
  const auto text = [&](std::string_view value) {
    u64(value.size());
    file.bytes(bytes_of(value));
  };
  const auto tensor = [&](std::string_view name, const std::vector<std::uint64_t>& dimensions,
                          std::uint32_t type, std::uint64_t offset) {
    text(name);
    u32(dimensions.size());
    std::ranges::for_each(dimensions, u64);
    u32(type);
    u64(offset);
  };
  file.bytes(bytes_of("GGUF"));
  u32(3);  // version
  u64(2);  // tensors
  u64(2);  // metadata
  text("tokens");
  u32(9);  // an array
  u32(8);  // of strings
  u64(2);
  text("hello");
  text("tonnage");
  text("general.alignment");
  u32(4);
  u32(64);
  tensor("embed", {32, 2}, first_type, 0);
  tensor("norm", {4}, 0, 128);
  std::string contents = file.written();
  contents.resize(256 + 128 + 16);
  return contents;
}

std::string proto_varint(std::size_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string proto_field(std::size_t number, std::size_t value) {
  return proto_varint(number << 3) + proto_varint(value);
}

std::string proto_field(std::size_t number, const std::string& value) {
  return proto_varint(number << 3 | 2) + proto_varint(value.size()) + value;
}

// One initializer is inside the model, and two are in weights.data.
std::string onnx_file() {
  const auto tensor = [](const std::string& name, std::size_t type, const std::string& data) {
    return proto_field(
        5, proto_field(1, 2) + proto_field(1, 3) + proto_field(2, type) + proto_field(8, name) + data);
  };
  const auto key = [](const std::string& name, const std::string& value) {
    return proto_field(13, proto_field(1, name) + proto_field(2, value));
  };
  const std::string external = proto_field(14, 1) + key("location", "weights.data");
  const std::string graph = tensor("inside", 3, proto_field(9, "ABCDEF")) +
                            tensor("sized", 1, external + key("offset", "8") + key("length", "24")) +
                            tensor("open", 10, external + key("offset", "32"));
  return proto_field(1, 9) + proto_field(7, graph);
}

std::vector<formats::DescribedFile> onnx_beside(const std::string& path, std::uint64_t size) {
  std::vector<formats::DescribedFile> files = {{"m/model.onnx", onnx_file().size(), table_in(onnx_file())},
                                               {path, size}};
  formats::attach_external_tensors(files);
  return files;
}

// Each member is a path and its contents. Only the member `deflated` is compressed.
std::string zip_file(const std::vector<std::pair<std::string, std::string>>& members,
                     const std::string& deflated = "") {
  std::string zip(64 * kib, '\0');
  std::size_t size = 0;
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  archive_write_set_format_zip(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_write_open_memory(writer.get(), zip.data(), zip.size(), &size);
  for (const auto& [path, contents] : members) {
    (path == deflated ? archive_write_zip_set_compression_deflate
                      : archive_write_zip_set_compression_store)(writer.get());
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_size(entry.get(), std::ssize(contents));
    EXPECT_EQ(archive_write_header(writer.get(), entry.get()), ARCHIVE_OK);
    EXPECT_EQ(archive_write_data(writer.get(), contents.data(), contents.size()), std::ssize(contents));
  }
  EXPECT_EQ(archive_write_close(writer.get()), ARCHIVE_OK);
  return zip.substr(0, size);
}

// A dictionary's entry for a 2 x 3 tensor, as torch.save pickles it.
std::string pickled_tensor(std::string_view name, std::string_view storage, std::string_view key, char offset,
                           std::array<char, 2> strides) {
  const auto text = [](std::string_view value) {
    BinaryWriter sized;
    sized.text(value);
    return "X" + sized.written();
  };
  return fmt::format("{}ctorch._utils\n_rebuild_tensor_v2\n(({}ctorch\n{}\n{}{}K\x08tQ", text(name),
                     text("storage"), storage, text(key), text("cpu")) +
         std::string{'K', offset, 'K', 2, 'K', 3, '\x86', 'K', strides[0], 'K', strides[1], '\x86'} + "\x89" +
         "ccollections\nOrderedDict\n)RtR";
}

const std::string float_storage(32, 'F');
const std::string half_storage(16, 'H');
const std::string unnamed_storage(10, 'U');

std::string torch_file(const std::string& deflated = "") {
  const std::string pickle = "\x80\x02}(" + pickled_tensor("weight", "FloatStorage", "0", 0, {3, 1}) +
                             pickled_tensor("view", "HalfStorage", "1", 2, {1, 2}) + "u.";
  return zip_file({{"model/data.pkl", pickle},
                   {"model/data/0", float_storage},
                   {"model/data/1", half_storage},
                   {"model/data/2", unnamed_storage},
                   {"model/version", "3\n"}},
                  deflated);
}

std::vector<std::uint64_t> cut_points_of(const std::vector<std::array<std::uint64_t, 2>>& offsets_and_sizes,
                                         std::uint64_t file_size) {
  formats::Table table;
  for (const auto& [offset, size] : offsets_and_sizes)
    table.tensors.push_back({.offset = offset, .size = size});
  return formats::cut_points(table, file_size);
}

TEST(Formats, SafetensorsAreListedByOffset) {
  expect_tensors(table_in(safetensors_file()), "safetensors",
                 {{"weight", "bf16", {2, 3}, 256, 12}, {"bias", "f32", {2}, 268, 8}});
}

TEST(Formats, GgufShapesAreReversedAndSizesCountBlocks) {
  expect_tensors(table_in(gguf_file()), "gguf",
                 {{"embed", "q8_0", {2, 32}, 256, 68}, {"norm", "f32", {4}, 384, 16}});
}

TEST(Formats, AGgufTensorOfUnknownTypeReachesToTheNext) {
  expect_tensors(table_in(gguf_file(99)), "gguf",
                 {{"embed", "type 99", {2, 32}, 256, 128}, {"norm", "f32", {4}, 384, 16}});
}

TEST(Formats, OnnxExternalTensorsJoinTheFileThatHoldsThem) {
  const auto files = onnx_beside("m/weights.data", 44);
  expect_tensors(files[0].table, "onnx", {{"inside", "i8", {2, 3}, onnx_file().find("ABCDEF"), 6}});
  expect_tensors(files[1].table, "onnx data",
                 {{"sized", "f32", {2, 3}, 8, 24}, {"open", "f16", {2, 3}, 32, 12}});
}

TEST(Formats, OnnxDataThatIsMissingOrShortIsAProblem) {
  EXPECT_EQ(onnx_beside("weights.data", 44)[0].table.problem, "its data file 'weights.data' is missing");
  EXPECT_EQ(onnx_beside("m/weights.data", 31)[1].table.problem, "it ends before its tensor 'open' does");
}

TEST(Formats, PyTorchStoragesAreNamedByAStoredOrDeflatedPickle) {
  for (const std::string deflated : {"", "model/data.pkl"}) {
    SCOPED_TRACE(deflated);
    const std::string zip = torch_file(deflated);
    ASSERT_EQ(zip.find("_rebuild_tensor_v2") != std::string::npos, deflated.empty());
    expect_tensors(table_in(zip), "pytorch",
                   {{"weight", "f32", {2, 3}, zip.find(float_storage), 24},
                    {"view", "f16", {2, 3}, zip.find(half_storage) + 4, 12, {1, 2}},
                    {"data/2", "", {}, zip.find(unnamed_storage), 10}});
  }
}

TEST(Formats, OtherFilesHaveNoFormat) {
  expect_tensors(table_in(zip_file({{"site/index.html", "<p>"}, {"site/data/0", float_storage}})), "", {});
  expect_tensors(table_in("These are release notes."), "", {});
  expect_tensors(table_in("GGUF"), "", {});
}

TEST(Formats, ATruncatedFileHasAProblemAndNoTensors) {
  const auto expect_problem = [](const std::string& contents, const char* format, const char* problem) {
    const formats::Table table = table_in(contents);
    EXPECT_EQ(table.format, format);
    EXPECT_EQ(table.problem, problem) << format;
    EXPECT_EQ(table.tensors, TensorList()) << format;
  };
  expect_problem(safetensors_file().substr(0, 100), "safetensors", "it ends early");
  expect_problem(safetensors_file().substr(0, 275), "safetensors", "it ends before its tensor 'bias' does");
  expect_problem(gguf_file().substr(0, 100), "gguf", "it ends early");
  expect_problem(gguf_file().substr(0, 399), "gguf", "it ends before its tensor 'norm' does");
  expect_problem(onnx_file().substr(0, 40), "onnx", "it ends early");
  expect_problem(torch_file().substr(0, 500), "zip", "its zip directory is missing or broken");
}

TEST(FormatCutPoints, AreTheBordersOfLargeTensorsInsideTheFile) {
  // The second tensor is too small, the fourth overlaps the third, and the fifth touches the third.
  EXPECT_THAT(
      cut_points_of({{0, 1000}, {1500, 255}, {2000, 256}, {2100, 900}, {2256, 744}, {9000, mib - 9000}}, mib),
      testing::ElementsAre(1000, 2000, 2256, 3000, 9000));
}

TEST(FormatCutPoints, SkipASmallFile) {
  EXPECT_THAT(cut_points_of({{1000, 1000}}, 256 * kib - 1), testing::IsEmpty());
  EXPECT_THAT(cut_points_of({{1000, 1000}}, 256 * kib), testing::ElementsAre(1000, 2000));
}

TEST(FormatCutPoints, KeepTheLargestTensorsOfACrowdedFile) {
  // A file of 256 KiB may be cut around 25 tensors. Here every second one of 50 is larger.
  std::vector<std::array<std::uint64_t, 2>> tensors;
  std::vector<std::uint64_t> expected;
  for (std::uint64_t offset = 1000; offset <= 25'000; offset += 1000) {
    tensors.insert(tensors.end(), {{offset, 300}, {offset + 400, 500}});
    expected.insert(expected.end(), {offset + 400, offset + 900});
  }
  EXPECT_EQ(cut_points_of(tensors, 256 * kib), expected);
}

}  // namespace
}  // namespace tonnage::test
