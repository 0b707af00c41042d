// Compares two exports of the same cell.
#pragma once

#include "ci/observer.hpp"
#include "ledger/record.hpp"
#include "store/local/source.hpp"

namespace tonnage::runner {

// Gives a note if two exports have the same outputs. Otherwise it gives a warning, and reports what differs.
ledger::Finding compare_exports(ci::Observer& observer, const store::Source& first,
                                const store::Source& second);

ledger::Finding determinism_unknown(std::string_view reason);

}  // namespace tonnage::runner
