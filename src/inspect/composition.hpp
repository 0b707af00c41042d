// What local files are made of, for a cell's record.
#pragma once

#include "formats/composition.hpp"
#include "store/local/source.hpp"

namespace tonnage::inspect {

// Reads only the tables that listing the source skipped, and no weights. A file that cannot be read or parsed
// counts by its size alone. The result is abridged.
formats::Composition composition_of(const store::Source& source);

}  // namespace tonnage::inspect
