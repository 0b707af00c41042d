// Expands a project into its cells, selects among them, and divides them into shards.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "matrix/project.hpp"

namespace tonnage::matrix {

inline constexpr std::size_t max_cells = 100'000;

struct Cell {
  std::string name;  // MODEL/CONFIG
  std::string model;
  std::string config;
  Settings settings;
  bool is_only_needed = false;  // no filter picked it, but a picked cell needs it

  [[nodiscard]] bool is_skipped() const { return !settings.skip.empty(); }
};

std::vector<std::string> names_of(const std::vector<Cell>& cells);

struct Matrix {
  std::vector<Cell> cells;            // by model, then config, in file order
  std::vector<std::string> warnings;  // about rules that match nothing
};

// Gives each cell its settings for `runner_class`. Throws ErrorKind::usage.
Matrix expand(const Project& project, const std::string& runner_class);

// Returns a warning for each `runner_class` of an override that matches none of `known`.
std::vector<std::string> find_unknown_runner_classes(const Project& project,
                                                     const std::vector<std::string>& known);

// Each member is a comma-separated list of names or globs. An empty one picks everything.
struct Filter {
  std::string models;
  std::string configs;
  std::string cells;
};

// Keeps the picked cells and those that they need. Throws ErrorKind::usage for an unknown name, or one that
// the rest of the filter leaves no cell for.
std::vector<Cell> select(std::vector<Cell> cells, const Filter& filter);

inline constexpr std::size_t max_shards = 10'000;

struct Shard {
  std::size_t number;  // counted from 1
  std::size_t count;
};

// Parses text such as "2/4". Throws ErrorKind::usage.
Shard parse_shard(const std::string& text);

// Returns the names of each shard's cells, without the skipped ones. Shards are balanced by `durations`, in
// which a missing cell counts as the average; with no durations, the split depends on the names alone. A
// shard holds cells of one runner label, and which label does not depend on the durations. A cell is in
// the same shard as those that it needs.
std::vector<std::vector<std::string>> split_into_shards(const std::vector<Cell>& cells,
                                                        std::size_t shard_count,
                                                        const std::map<std::string, Seconds>& durations);

}  // namespace tonnage::matrix
