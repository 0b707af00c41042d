// Reads the keys that may stand at the top of the config file, in a model, in a config or in an override.
// Internal to this folder.
#pragma once

#include "matrix/project.hpp"
#include "matrix/yaml.hpp"

namespace tonnage::matrix {

// The keys, each followed by a comma.
const std::string& setting_keys();

// The key of `value` must be one of setting_keys().
Edit read_setting(const Yaml& value);

// Both refuse text that cannot name an environment variable.
void check_variable_name(const Yaml& place, const std::string& name);
std::string read_variable_name(const Yaml& value);

}  // namespace tonnage::matrix
