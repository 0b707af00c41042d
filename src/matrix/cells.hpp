// Expands a project into its cells, and selects among them.
#pragma once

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

  [[nodiscard]] bool is_skipped() const { return !settings.skip.empty(); }
};

std::vector<std::string> names_of(const std::vector<Cell>& cells);

struct Matrix {
  std::vector<Cell> cells;            // by model, then config, in file order
  std::vector<std::string> warnings;  // about rules that match nothing
};

// The settings are those for `runner_class`. Throws ErrorKind::usage.
Matrix expand(const Project& project, const std::string& runner_class);

// A warning for each `runner_class` of an override that matches none of `known`.
std::vector<std::string> find_unknown_runner_classes(const Project& project,
                                                     const std::vector<std::string>& known);

// Each is a comma-separated list of names or globs, and picks everything when it is empty.
struct Filter {
  std::string models;
  std::string configs;
  std::string cells;
};

// Throws ErrorKind::usage for an unknown name, or one that the rest of the filter leaves no cell for.
std::vector<Cell> select(std::vector<Cell> cells, const Filter& filter);

}  // namespace tonnage::matrix
