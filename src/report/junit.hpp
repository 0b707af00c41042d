// A run as JUnit XML, for the test views of Jenkins, GitLab and their like.
#pragma once

#include "report/summary.hpp"

namespace tonnage::report {

// A test case for each cell, in a class for its model.
std::string as_junit(const Summary& summary);

}  // namespace tonnage::report
