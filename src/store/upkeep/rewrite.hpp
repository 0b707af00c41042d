// Moves versions off the packs that a plan rewrites, so that a sweep can delete those.
#pragma once

#include <vector>

#include "store/upkeep/rewrite_plan.hpp"

namespace tonnage::store::gc {

// Copies the chunks that no other pack holds into new packs of the same scope, and points each root at the
// copies. A root moves only to chunks that were just read and verified, and keeps its identity and age.
// Returns the new packs.
std::vector<PackRef> rewrite(const Store& store, const RewritePlan& plan,
                             const std::vector<SurveyedRoot>& roots, const ProgressHandler& on_progress);

}  // namespace tonnage::store::gc
