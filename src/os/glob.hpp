// Shell-style patterns, in which * and ? also match a slash and a leading dot, and **/ may match nothing.
#pragma once

#include <string>

namespace tonnage::os {

// A name also matches itself, whatever brackets it holds.
bool glob_matches(const std::string& pattern, const std::string& name);

}  // namespace tonnage::os
