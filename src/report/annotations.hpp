// What GitHub should show at the top of a run's page.
#pragma once

#include "ci/github.hpp"
#include "report/summary.hpp"

namespace tonnage::report {

// One for each group of failures, for the cells that never finished, and for each finding but a note. Where
// there are more than GitHub shows, the last one names the rest.
std::vector<ci::Annotation> annotations_of(const Summary& summary);

}  // namespace tonnage::report
