// A run as one HTML file that needs no other. The scripts in assets/ draw it from the JSON that it holds.
#pragma once

#include "report/background.hpp"
#include "report/costs.hpp"

namespace tonnage::report {

std::string as_page(const Summary& summary, const Background& background, const Usage& usage,
                    const Prices& prices);

}  // namespace tonnage::report
