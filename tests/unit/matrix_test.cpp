// From a tonnage.yaml to its cells, a selection of them, and shards.
#include "matrix/needs.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

using CellNames = std::vector<std::string>;
using ShardNames = std::vector<CellNames>;

constexpr const char* two_by_two = "run: x\nmodels: [org/a, b]\nconfigs: {fp32: {}, int8: {}}\n";

matrix::Matrix expand_yaml(const std::string& text, const std::string& runner_class = "") {
  return matrix::expand(matrix::parse_project(text, "tonnage.yaml"), runner_class);
}

CellNames filtered_cells(const matrix::Filter& filter) {
  return names_of(matrix::select(expand_yaml(two_by_two).cells, filter));
}

// The cells are a/x to e/x.
ShardNames shards_of_five(std::size_t count, const std::map<std::string, double>& seconds,
                          const std::string& more_yaml = "") {
  std::map<std::string, Seconds> durations;
  for (const auto& [model, value] : seconds) durations[model + "/x"] = Seconds(value);
  const auto cells = expand_yaml("run: x\nmodels: [e, d, c, b, a]\nconfigs: {x: {}}\n" + more_yaml).cells;
  return matrix::split_into_shards(cells, count, durations);
}

TEST(Matrix, HasACellForEachModelAndConfigInFileOrder) {
  const matrix::Matrix expanded = expand_yaml(two_by_two);
  ASSERT_EQ(names_of(expanded.cells), (CellNames{"org/a/fp32", "org/a/int8", "b/fp32", "b/int8"}));
  EXPECT_EQ(expanded.cells[1].model, "org/a");
  EXPECT_EQ(expanded.cells[1].config, "int8");
  EXPECT_EQ(expanded.warnings, CellNames());
}

TEST(Matrix, AConfigPicksItsModelsByGlob) {
  const auto expanded = expand_yaml(R"(
run: x
models: [org/a, org/b, c]
configs:
  only: {models: "org/*"}
  but: {except: ["*b"]}
  both: {models: [c, "org/?"], except: org/a}
)");
  EXPECT_EQ(names_of(expanded.cells),
            (CellNames{"org/a/only", "org/a/but", "org/b/only", "org/b/both", "c/but", "c/both"}));
}

TEST(Matrix, LaterSettingsWinAndVariablesMerge) {
  const auto expanded = expand_yaml(R"(
run: top
env: {A: top, B: top}
models: [a, b]
configs:
  plain: {}
  own: {run: config, env: {B: config}}
overrides:
  - {model: b, run: first}
  - {model: b, config: own, run: second, env: {C: second}}
)");
  CellNames commands;
  for (const matrix::Cell& cell : expanded.cells) commands.push_back(cell.settings.run);
  ASSERT_EQ(commands, (CellNames{"top", "config", "first", "second"}));
  using Variables = std::map<std::string, std::string>;
  EXPECT_EQ(expanded.cells[2].settings.env, (Variables{{"A", "top"}, {"B", "top"}}));
  EXPECT_EQ(expanded.cells[3].settings.env, (Variables{{"A", "top"}, {"B", "config"}, {"C", "second"}}));
}

TEST(Matrix, AnOverrideMayApplyToOneRunnerClass) {
  const std::string text = std::string(two_by_two) + "overrides: [{runner_class: 'arm*', retries: 4}]";
  EXPECT_EQ(expand_yaml(text, "arm64").cells.at(0).settings.retries, 4);
  EXPECT_EQ(expand_yaml(text, "x86_64").cells.at(0).settings.retries, 1);
}

TEST(Matrix, WarnsOfRulesThatMatchNothing) {
  const auto expanded = expand_yaml(R"(run: x
models: [bert, gpt2]
configs: {int8: {except: gpt2}}
overrides:
  - {model: bret, retries: 2}
  - {model: gpt2, config: int8, retries: 2}
)");
  EXPECT_EQ(expanded.warnings,
            (CellNames{"tonnage.yaml:5: 'bret' matches no model, and so no cell; did you mean 'bert'?",
                       "tonnage.yaml:6: this override matches no cell"}));
}

TEST(Matrix, OnlyASkippedCellMayLackACommand) {
  EXPECT_THAT([] { expand_yaml("models: [a]\nconfigs: {x: {}}"); },
              throws(ErrorKind::usage, "tonnage.yaml:2: the config 'x' has no `run` command"));
  EXPECT_EQ(expand_yaml("models: [a]\nconfigs: {x: {skip: later}}").cells.at(0).settings.skip, "later");
}

TEST(Matrix, AModelsSettingsLieBetweenTheTopAndAConfig) {
  const auto cells = expand_yaml(R"(
run: x
env: {A: top, B: top, C: top}
models: {a: {env: {B: model, C: model}}, b: }
configs: {c: {env: {C: config}}}
)")
                         .cells;
  using Variables = std::map<std::string, std::string>;
  EXPECT_EQ(cells.at(0).settings.env, (Variables{{"A", "top"}, {"B", "model"}, {"C", "config"}}));
  EXPECT_EQ(cells.at(1).settings.env.at("B"), "top");
}

TEST(Matrix, AConfigsMatrixGivesEachCombinationThatIsNotExcluded) {
  const auto expanded = expand_yaml(R"(
run: x
models: [a, b]
configs:
  o:
    matrix: {dtype: [fp32, fp16], op-set: [17, 3.10]}
    exclude: [{model: b, dtype: fp16}, {dtype: fp32, op-set: [17]}]
)");
  ASSERT_EQ(names_of(expanded.cells),
            (CellNames{"a/o_fp32_3.10", "a/o_fp16_17", "a/o_fp16_3.10", "b/o_fp32_3.10"}));
  EXPECT_THAT(expanded.cells[1].settings.env,
              testing::ElementsAre(testing::Pair("DTYPE", "fp16"), testing::Pair("OP_SET", "17")));
}

TEST(Matrix, RefusesABadMatrixOrNeedWithItsLine) {
  const std::string ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{matrix: {n: []}}", "'n' is an empty list"},
      {"{matrix: {n: [1, 1]}}", "the config 'x_1' is repeated"},
      {"{matrix: {n: [a/b]}}", "the matrix value 'a/b' cannot hold '/'"},
      {"{matrix: {out: [1]}}", "'out' would set $OUT"},
      {"{matrix: {n: [1], N: [2]}}", "'N' would set $N"},
      {"{matrix: {n: [1]}, exclude: [{n: 2}]}", "the matrix has no n '2'"},
      {"{matrix: {n: [1]}, exclude: [{m: 1}]}", "unknown key 'm'"},
      {"{matrix: {n: [1]}, exclude: [{}]}", "an empty entry of `exclude`"},
      {fmt::format("{{matrix: {{a: {0}, b: {0}, c: {0}, d: {0}, e: {0}}}}}", ten),
       "the matrix of 'x' passes the limit"},
      {"{needs: z}", "a/x needs 'a/z', and there is no such cell"},
      {"{needs: only_b}", "a/x needs 'a/only_b', and there is no such cell"},
      {"{needs: x}", "`needs` goes in a cycle, from a/x back to a/x"},
      {"{needs: y}", "`needs` goes in a cycle, from a/y, a/x back to a/y"},
      {"{needs: [b/only_b, b/only_b]}", "a/x needs b/only_b twice"},
      {"{needs: [b, b/only_b]}", "in $IN, 'b/only_b' would lie inside 'b'"},
  };
  for (const auto& [config, message] : cases) {
    const std::string first = config == "{needs: y}" ? "{needs: x}" : "{}";
    const std::string text = fmt::format(
        "run: x\nmodels: [a, b]\nconfigs:\n  only_b: {{models: b}}\n  y: {}\n  x: {}", first, config);
    EXPECT_THAT([&] { expand_yaml(text); }, throws(ErrorKind::usage, "tonnage.yaml:6: " + message)) << config;
  }
}

constexpr const char* pipeline = R"(run: x
models: [a, b]
configs: {int4: {needs: int8}, int8: {needs: fp32}, fp32: {}, other: {}}
)";

TEST(CellNeeds, AreBroughtInByASelection) {
  const auto cells = matrix::select(expand_yaml(pipeline).cells, {.cells = "b/int4"});
  ASSERT_EQ(names_of(cells), (CellNames{"b/int4", "b/int8", "b/fp32"}));
  EXPECT_FALSE(cells[0].is_only_needed);
  EXPECT_TRUE(cells[2].is_only_needed);
}

TEST(CellNeeds, PassOnASkip) {
  const auto cells =
      expand_yaml(pipeline + std::string("overrides: [{model: a, config: fp32, skip: later}]")).cells;
  EXPECT_EQ(cells[0].settings.skip, "it needs a/int8, which is skipped");
  EXPECT_EQ(cells[1].settings.skip, "it needs a/fp32, which is skipped");
  EXPECT_FALSE(cells[3].is_skipped() || cells[4].is_skipped());
}

TEST(CellNeeds, KeepCellsInOneShardAndOnOneRunner) {
  const auto shards_with = [](const std::string& rules) {
    return matrix::split_into_shards(expand_yaml(pipeline + rules).cells, 3, {});
  };
  EXPECT_EQ(
      shards_with(""),
      (ShardNames{{"a/int4", "a/int8", "a/fp32"}, {"b/int4", "b/int8", "b/fp32"}, {"a/other", "b/other"}}));
  EXPECT_EQ(shards_with("overrides: [{model: a, config: int8, runner: gpu}]").back(),
            (CellNames{"a/int4", "a/int8", "a/fp32"}));
  EXPECT_THAT([&] { shards_with("overrides: [{config: int8, runner: gpu}, {config: fp32, runner: cpu}]"); },
              throws(ErrorKind::usage, "a/fp32 asks for the runner 'cpu'"));
}

TEST(CellFilter, KeepsTheCellsThatEveryListAllows) {
  EXPECT_EQ(filtered_cells({}), (CellNames{"org/a/fp32", "org/a/int8", "b/fp32", "b/int8"}));
  EXPECT_EQ(filtered_cells({.models = "org/*"}), (CellNames{"org/a/fp32", "org/a/int8"}));
  EXPECT_EQ(filtered_cells({.models = "b, org/a", .configs = "int8"}), (CellNames{"org/a/int8", "b/int8"}));
  EXPECT_EQ(filtered_cells({.configs = "fp32", .cells = "b/*"}), CellNames{"b/fp32"});
}

TEST(CellFilter, RefusesANameThatSelectsNothing) {
  EXPECT_THAT([] { filtered_cells({.configs = "int8,int4"}); },
              throws(ErrorKind::usage, "no cell has the config 'int4'"));
  const matrix::Filter conflicting{.models = "org/a,b", .cells = "b/int8"};
  EXPECT_THAT([&] { filtered_cells(conflicting); },
              throws(ErrorKind::usage, "the model 'org/a' has no cell that the other filters allow"));
}

TEST(CellShards, WithoutDurationsDependOnTheNamesAlone) {
  EXPECT_EQ(shards_of_five(2, {}), (ShardNames{{"a/x", "c/x", "e/x"}, {"b/x", "d/x"}}));
  EXPECT_EQ(shards_of_five(6, {}), (ShardNames{{"a/x"}, {"b/x"}, {"c/x"}, {"d/x"}, {"e/x"}, {}}));
}

TEST(CellShards, AreBalancedByDuration) {
  EXPECT_EQ(shards_of_five(2, {{"a", 1}, {"b", 2}, {"c", 10}, {"d", 3}, {"e", 4}}),
            (ShardNames{{"c/x"}, {"e/x", "d/x", "b/x", "a/x"}}));
  // c, d and e count as the average, 6.
  EXPECT_EQ(shards_of_five(2, {{"a", 2}, {"b", 10}}), (ShardNames{{"b/x", "e/x"}, {"c/x", "d/x", "a/x"}}));
}

TEST(CellShards, KeepRunnerLabelsApartAndLeaveOutSkippedCells) {
  const std::string rules = "overrides: [{model: a, runner: gpu}, {model: b, skip: broken}]";
  EXPECT_EQ(shards_of_five(3, {}, rules), (ShardNames{{"c/x", "e/x"}, {"d/x"}, {"a/x"}}));
  EXPECT_THAT([&] { shards_of_five(1, {}, rules); }, throws(ErrorKind::usage, "need 2 kinds of runner"));
}

TEST(CellShards, AreNumberedFromOne) {
  const matrix::Shard shard = matrix::parse_shard("2/4");
  EXPECT_EQ(std::pair(shard.number, shard.count), std::pair(2UL, 4UL));
  for (const char* text : {"0/4", "5/4", "4", "1/2/3", "a/b", "1/10001"})
    EXPECT_THAT([&] { matrix::parse_shard(text); }, throws(ErrorKind::usage, "is not a shard")) << text;
}

}  // namespace
}  // namespace tonnage::test
