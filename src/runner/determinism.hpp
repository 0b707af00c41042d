// Judges two exports of one cell.
#pragma once

#include "ledger/record.hpp"
#include "store/local/source.hpp"

namespace tonnage::pipeline {

// A note when their outputs are the same. Otherwise a warning, and what differs is shown on the console.
store::Finding compare_exports(const store::Source& first, const store::Source& second);

store::Finding determinism_unknown(std::string_view reason);

}  // namespace tonnage::pipeline
