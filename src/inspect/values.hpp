// How far the values of changed tensors moved. Internal to this folder.
#pragma once

#include "inspect/side.hpp"

namespace tonnage::inspect {

// Sets each pair's `values`, on all cores and in bounded memory. Of a stored subject it downloads only these
// tensors, and no chunk that the other side has just supplied.
void measure_values(const Subject& before, const Subject& after, const std::vector<TensorPair>& pairs);

}  // namespace tonnage::inspect
