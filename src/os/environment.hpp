// The process's environment variables.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace tonnage::os {

using Environment = std::map<std::string, std::string>;

// Empty when the variable is unset or set to nothing, which is how CI passes an absent input or secret.
std::optional<std::string> env(const std::string& name);

Environment environment();

// Changes this process's own variable, and so that of every command that it starts. Call it only while no
// other thread runs.
void set_env(const std::string& name, const std::string& value);

}  // namespace tonnage::os
