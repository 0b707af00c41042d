// Judges two exports of one cell.
#pragma once

#include "ci/observer.hpp"
#include "ledger/record.hpp"
#include "store/local/source.hpp"

namespace tonnage::runner {

// A note when their outputs are the same. Otherwise a warning, and what differs is shown on the console.
ledger::Finding compare_exports(ci::Observer& observer, const store::Source& first,
                                const store::Source& second);

ledger::Finding determinism_unknown(std::string_view reason);

}  // namespace tonnage::runner
