// Finds the version of one name that a reference means, or says what would have found one.
#pragma once

#include "cli/reference.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::cli {

// `wanted` is the query that a bare name would make. The result has variants, but has no root if none of them
// is for this reader. Throws ErrorKind::not_found, and never falls back to a version that was not meant.
store::FoundVersion resolve(const store::Store& store, const std::string& name, const Reference& reference,
                            const store::VersionQuery& wanted);

// The same, but with no version the result is empty, and no request is spent on saying why.
store::FoundVersion try_resolve(const store::Store& store, const std::string& name,
                                const Reference& reference, store::VersionQuery wanted);

}  // namespace tonnage::cli
