// The account of an export that a record keeps, and the line that explains a change in it.
#include "formats/composition.hpp"

#include <fstream>

#include "base/binary.hpp"
#include "inspect/composition.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

using formats::Composition;
using formats::Counts;

Composition model_with(const std::vector<formats::Tensor>& tensors, const Counts& outside = {},
                       const Counts& in_xnnpack = {}) {
  formats::Table table{.format = "pte", .tensors = tensors, .operators = {{"", outside}}};
  if (!in_xnnpack.empty()) {
    table.operators["XnnpackBackend"] = in_xnnpack;
    table.delegate_calls["XnnpackBackend"] = 1;
  }
  Composition composition;
  composition.add_file("model.pte", tensors.empty() ? 1000 : tensors.back().end() + 1000, table);
  return composition;
}

const formats::Tensor as_int8{"w", "i8", {42'000'000}, 0, 42'000'000};
const formats::Tensor as_float{"w", "f32", {42'000'000}, 0, 168'000'000};

TEST(Composition, TiedTensorsCountOnce) {
  const Composition found =
      model_with({{"a", "f32", {4}, 0, 16}, {"b", "f32", {4}, 0, 16}, {"c", "", {}, 16, 5}});
  EXPECT_EQ(found.dtype_bytes, (Counts{{"f32", 16}, {"blob", 5}}));
  EXPECT_EQ(found.dtype_elements, (Counts{{"f32", 4}}));
}

TEST(Composition, IsAbridgedHoweverOddTheModel) {
  Composition odd;
  for (std::uint64_t i = 0; i < 300; ++i) {
    const std::string name = fmt::format("{}{}", std::string(i, i % 2 == 0 ? '"' : '\xff'), i);
    for (Counts* counts : {&odd.dtype_bytes, &odd.dtype_elements, &odd.delegate_calls, &odd.model_files,
                           &odd.other_files, &odd.operators[""]})
      (*counts)[name] = (std::uint64_t{1} << 55) + i;
    odd.operators[name] = odd.model_files;
  }
  const Composition brief = abridge(odd);
  EXPECT_LE(dump(brief).size(), 8000);
  EXPECT_EQ(parse_json(dump(brief)).get<Composition>(), brief);
  const Composition usual = model_with({as_int8}, {{"aten::gelu.out", 6}}, {{"add", 2}});
  EXPECT_EQ(abridge(usual), usual);
}

TEST(Composition, CoversSmallAndMalformedLocalFiles) {
  const os::Path directory = os::Path(testing::TempDir()) / random_hex(8);
  std::filesystem::create_directory(directory);
  const std::string table = R"({"w":{"dtype":"F16","shape":[3],"data_offsets":[0,6]}})";
  BinaryWriter size;
  size.number<std::uint64_t>(table.size());
  std::ofstream(directory / "small.safetensors") << size.written() << table << "halves";
  std::ofstream(directory / "broken.pte") << "....ET12 and no more";
  const Composition found = inspect::composition_of(store::list_source(directory));
  std::filesystem::remove_all(directory);
  EXPECT_EQ(found.dtype_bytes, (Counts{{"f16", 6}}));
  EXPECT_EQ(found.other_files, (Counts{{"broken.pte", 20}}));
}

TEST(Explanation, NamesTheDtypesThatWeightsMovedBetween) {
  EXPECT_EQ(explain_change(model_with({as_int8}), model_with({as_int8})), "");
  EXPECT_EQ(explain_change(model_with({as_int8}), model_with({as_float})),
            "42.0 MB of weights went from i8 to f32");
  EXPECT_EQ(explain_change(model_with({}), model_with({as_int8})), "42.0 MB of i8 weights were added");
}

TEST(Explanation, NamesTheOperatorsThatLeftADelegate) {
  const Composition whole = model_with({as_int8}, {}, {{"gelu", 6}, {"fully_connected", 12}});
  const Composition split =
      model_with({as_int8}, {{"aten::gelu.out", 6}, {"quantized_decomposed::quantize_per_tensor.out", 12}},
                 {{"fully_connected", 12}});
  EXPECT_EQ(explain_change(whole, split), "gelu ×6 left the XNNPACK delegate");
  EXPECT_EQ(explain_change(split, whole), "gelu ×6 moved into the XNNPACK delegate");
  EXPECT_EQ(explain_change(whole, model_with({as_float}, {{"aten::addmm.out", 12}}, {{"gelu", 6}})),
            "42.0 MB of weights went from i8 to f32; addmm ×12 left the XNNPACK delegate");
}

TEST(Explanation, DoesNotSayThatANewOperatorLeft) {
  EXPECT_EQ(explain_change(model_with({}, {}, {{"add", 1}}),
                           model_with({}, {{"aten::native_layer_norm.out", 2}}, {{"add", 1}})),
            "layer_norm ×2 now outside the XNNPACK delegate");
}

TEST(Explanation, FallsBackOnOperatorsAndThenFiles) {
  EXPECT_EQ(explain_change(model_with({}, {{"Relu", 3}}), model_with({}, {{"Gelu", 3}})),
            "Gelu ×3 added; Relu ×3 removed");
  Composition with_file = model_with({as_int8});
  with_file.add_file("tokenizer\n.json", 2000, {});
  EXPECT_EQ(explain_change(model_with({as_int8}), with_file), "tokenizer\\x0a.json (2.00 kB) was added");
}

TEST(Explanation, DoesNotTakeAModelThatCannotBeReadForOneWithoutWeights) {
  const formats::Composition whole{.dtype_bytes = {{"f32", 9000}}, .model_files = {{"m.pte", 9500}}};
  EXPECT_EQ(explain_change(whole, {.other_files = {{"m.pte", 500}}}),
            "m.pte can no longer be read as a model");
}

}  // namespace
}  // namespace tonnage::test
