#include "os/late_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace tonnage::os {

void* find_function(const char* library, const char* name) {
  void* const loaded = ::dlopen(library, RTLD_LAZY);
  void* const function = loaded != nullptr ? ::dlsym(loaded, name) : nullptr;
  if (function == nullptr)
    throw Error(ErrorKind::failed, "cannot load {} from {}: {}", name, library, ::dlerror());
  return function;
}

}  // namespace tonnage::os
