// What a cell's `requires` asks for and this machine lacks.
#pragma once

#include <string>
#include <vector>

#include "matrix/cells.hpp"

namespace tonnage::runner {

// An empty variable is missing: that is how CI passes a secret to a fork.
std::vector<std::string> missing_variables(const matrix::Cell& cell);

std::vector<std::string> missing_programs(const matrix::Cell& cell, const os::Path& directory);

}  // namespace tonnage::runner
