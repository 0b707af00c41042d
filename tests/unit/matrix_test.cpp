// From a tonnage.yaml to its cells, a selection of them, and shards.
#include "matrix/cells.hpp"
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
