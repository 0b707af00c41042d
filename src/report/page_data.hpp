// What the page's scripts read. Its shape is theirs alone, and may change in any release.
#pragma once

#include "report/background.hpp"
#include "report/costs.hpp"

namespace tonnage::report {

Json page_data(const Summary& summary, const Background& background, const Usage& usage,
               const Prices& prices);

}  // namespace tonnage::report
