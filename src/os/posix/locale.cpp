#include "os/locale.hpp"

#include <clocale>
#include <memory>
#include <type_traits>

namespace tonnage::os {

void with_utf8_locale(const std::function<void()>& work) {
  // Null where there is none, and uselocale then changes nothing.
  static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<std::remove_pointer_t<locale_t>, locale_t (*)(locale_t)> restored(::uselocale(utf8),
                                                                                          &::uselocale);
  work();
}

}  // namespace tonnage::os
