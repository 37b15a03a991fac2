// Functions of libraries that the hook neither links to nor has the headers of.
#pragma once

#include <dlfcn.h>

namespace samebits::hook {

// Null unless the process has loaded that library already.
template <class Signature>
Signature* loaded_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle == nullptr ? nullptr : reinterpret_cast<Signature*>(dlsym(handle, name));
}

}  // namespace samebits::hook
