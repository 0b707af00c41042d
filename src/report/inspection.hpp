// An inspection, as tables for a terminal.
#pragma once

#include "inspect/inspection.hpp"

namespace tonnage::report {

// A table that would have more than `most_rows` shows its largest.
std::string inspection_text(const inspect::Inspection& inspection, std::size_t most_rows);

}  // namespace tonnage::report
