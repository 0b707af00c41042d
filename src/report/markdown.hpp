// A run's summary as GitHub's Markdown.
#pragma once

#include "report/summary.hpp"

namespace tonnage::report {

// What does not fit in `most_bytes` is left out and counted, cells that need no attention first. Empty if
// not even the headline fits.
std::string as_markdown(const Summary& summary, std::size_t most_bytes = SIZE_MAX);

}  // namespace tonnage::report
