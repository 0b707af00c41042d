// How one cell is run and judged.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "matrix/budget.hpp"

namespace tonnage::matrix {

enum class Regression { off, warn, fail };

inline constexpr int max_retries = 10;

// Both throw ErrorKind::usage. A timeout may be `none`.
std::optional<Seconds> parse_timeout(const std::string& text);
Regression parse_regression(const std::string& text);

struct CacheSpec {
  std::vector<std::string> inputs;
  std::vector<std::string> fingerprint;
  std::vector<std::string> env;
};

// A cell whose outputs another cell is made from.
struct Need {
  std::string text;   // as written: a config of the same model, or MODEL/CONFIG
  std::string place;  // in the config file
  std::string cell;   // set once the matrix is expanded
};

struct Settings {
  std::string setup;
  std::string run;
  std::string check;
  std::vector<std::string> outputs;
  std::map<std::string, std::string> env;
  std::vector<std::string> required_programs;
  std::vector<std::string> required_env;
  std::vector<Need> needs;
  std::optional<CacheSpec> cache;
  bool upload = true;
  std::string skip;    // the reason
  std::string runner;  // a label for the CI's scheduler

  std::optional<Seconds> timeout;  // for each command
  std::optional<Seconds> silence_timeout;
  int retries = 1;

  Budget budget;
  Buffer buffer;
  AcceptedFigures accept;
  std::optional<Regression> regression;  // by default it warns, or fails when a base checkout is given
};

}  // namespace tonnage::matrix
