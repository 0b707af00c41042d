#include "os/environment.hpp"

#include <clocale>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <type_traits>

#include <unistd.h>

namespace tonnage::os {

std::optional<std::string> env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void set_env(const std::string& name, const std::string& value) {
  ::setenv(name.c_str(), value.c_str(), 1);
}

Environment environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

void with_utf8_locale(const std::function<void()>& work) {
  // The locale is null if the system lacks it, and uselocale then changes nothing.
  static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<std::remove_pointer_t<locale_t>, locale_t (*)(locale_t)> restored(::uselocale(utf8),
                                                                                          &::uselocale);
  work();
}

}  // namespace tonnage::os
