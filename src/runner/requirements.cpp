#include "runner/requirements.hpp"

#include "runner/workspace.hpp"

namespace tonnage::runner {

std::vector<std::string> missing_variables(const matrix::Cell& cell) {
  std::vector<std::string> names = cell.settings.required_env;
  if (names.empty()) return names;
  os::Environment variables = environment_of(cell);
  std::erase_if(names, [&](const std::string& name) { return !variables[name].empty(); });
  return names;
}

std::vector<std::string> missing_programs(const matrix::Cell& cell, const os::Path& directory) {
  std::vector<std::string> programs = cell.settings.required_programs;
  if (programs.empty()) return programs;
  const os::Command command{.directory = directory, .environment = environment_of(cell)};
  std::erase_if(programs,
                [&](const std::string& program) { return os::find_program(program, command).has_value(); });
  return programs;
}

}  // namespace tonnage::runner
