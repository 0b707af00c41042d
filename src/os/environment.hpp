// The process's environment variables and locale.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace tonnage::os {

using Environment = std::map<std::string, std::string>;

// Returns nothing when the variable is unset or empty, because CI passes an absent input or secret as empty.
std::optional<std::string> env(const std::string& name);

Environment environment();

// Changes this process's own variable, and so that of every command that it starts. Call it only while no
// other thread runs.
void set_env(const std::string& name, const std::string& value);

// Runs `work` with UTF-8 as this thread's character set, where the system has such a locale.
void with_utf8_locale(const std::function<void()>& work);

}  // namespace tonnage::os
