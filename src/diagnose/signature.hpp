// A failure's signature: the same text for the same fault, in any cell and run and on any machine.
#pragma once

#include <string>

#include "diagnose/diagnosis.hpp"

namespace tonnage::diagnose {

// One line, without times, hashes, temporary paths, numbers, or the cell's own model and config.
std::string signature_of(const Diagnosis& diagnosis, const std::string& model, const std::string& config);

}  // namespace tonnage::diagnose
