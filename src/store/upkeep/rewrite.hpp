// Moves versions off a plan's victims, which a sweep can then delete.
#pragma once

#include <vector>

#include "store/upkeep/rewrite_plan.hpp"

namespace tonnage::store::gc {

// Copies the chunks that only victims hold into new packs of the same scope, and points each root at
// the copies. A root moves only to chunks that were just read and verified, and keeps its identity and
// age. Returns the new packs.
std::vector<PackRef> rewrite(const Store& store, const RewritePlan& plan,
                             const std::vector<SurveyedRoot>& roots, const ProgressHandler& on_progress);

}  // namespace tonnage::store::gc
