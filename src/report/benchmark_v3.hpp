// A run as records for PyTorch's benchmark database, schema v3.
#pragma once

#include "report/summary.hpp"

namespace tonnage::report {

// A JSON array, with a record on each line for each figure of each cell. The uploader adds the repository,
// commit and job.
std::string as_benchmark_v3(const Summary& summary, const std::string& benchmark_name);

}  // namespace tonnage::report
