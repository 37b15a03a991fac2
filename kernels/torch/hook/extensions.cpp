#include "kernels/torch/hook/extensions.h"

#include <dlfcn.h>
#include <link.h>

namespace samebits::hook {
namespace {

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// A lookup covers what the library links to, and libtorch_python has the class of tensors.
bool is_module_for_tensors(const std::string& path, const std::string& name) {
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const bool found = dlsym(library, ("PyInit_" + name).c_str()) != nullptr &&
                     dlsym(library, "THPVariableClass") != nullptr;
  dlclose(library);
  return found;
}

}  // namespace

std::vector<std::string> loaded_extensions() {
  std::vector<std::string> found;
  for (const std::string& path : loaded_libraries()) {
    const std::string file = path.substr(path.rfind('/') + 1);
    const std::string name = file.substr(0, file.find('.'));
    const bool is_pytorchs =
        path.ends_with("/torch/" + file) || path.ends_with("/functorch/" + file);
    if (name == "__triton_launcher" || name == "cuda_utils") {
      found.emplace_back("Triton");
    } else if (!is_pytorchs && !name.empty() && is_module_for_tensors(path, name)) {
      found.push_back("the extension " + file);
    }
  }
  return found;
}

}  // namespace samebits::hook
