// What a tonnage.yaml says.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "matrix/settings.hpp"
#include "os/file.hpp"

namespace tonnage::matrix {

// The effect of one key. Edits apply in order, so a later one wins; `env`, `budget` and `accept` merge by
// name.
using Edit = std::function<void(Settings&)>;
using Edits = std::vector<Edit>;

inline void apply_edits(const Edits& edits, Settings& settings) {
  for (const Edit& edit : edits) edit(settings);
}

struct Pattern {
  std::string glob;
  std::string place;
};

// An empty list picks everything.
using Patterns = std::vector<Pattern>;

struct Config {
  std::string name;
  std::string place;
  Patterns models;
  Patterns except;
  Edits edits;
};

struct Override {
  std::string place;
  Patterns models;
  Patterns configs;
  Patterns runner_classes;
  Edits edits;
};

// A cause of failure that the user has defined.
struct FailurePattern {
  std::string cause;
  std::string regex;
  bool transient = false;
};

struct FailureRules {
  std::string prefix = "TONNAGE FAILURE:";
  std::vector<FailurePattern> patterns;
};

struct Project {
  os::Path file;
  os::Path directory;  // absolute
  std::optional<std::string> store;
  std::vector<std::string> secrets;
  FailureRules failures;
  std::vector<std::string> models;
  Edits defaults;
  std::map<std::string, Edits> model_edits;
  std::vector<Config> configs;  // one for each combination of a `matrix`
  std::vector<Override> overrides;
};

// Both throw ErrorKind::usage, naming the line. load_project returns nothing when there is no such file.
std::optional<Project> load_project(const os::Path& file);
Project parse_project(const std::string& text, const os::Path& file);

}  // namespace tonnage::matrix
