// An inspection, as tables for a terminal.
#pragma once

#include "inspect/inspection.hpp"

namespace tonnage::report {

// A table with more than `most_rows` rows shows only the largest.
std::string inspection_text(const inspect::Inspection& inspection, std::size_t most_rows);

}  // namespace tonnage::report
