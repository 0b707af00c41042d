// A run as one HTML file that needs no other. The scripts in assets/ draw it from the JSON that it holds.
#pragma once

#include "report/costs.hpp"
#include "report/store_context.hpp"

namespace tonnage::report {

std::string as_page(const Summary& summary, const StoreContext& context, const Usage& usage,
                    const Prices& prices);

}  // namespace tonnage::report
