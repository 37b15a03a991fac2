#include "kernels/cuda/cublas_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "core/error.h"

namespace samebits::cuda {
namespace {

// Not every package of cuBLAS tells the loader that cuBLASLt lies beside it.
void load_companion(const std::filesystem::path& library) {
  constexpr std::string_view kStem = "libcublas";
  const std::string file = library.filename();
  if (!library.has_parent_path() || !file.starts_with(kStem)) return;
  const auto companion = library.parent_path() / ("libcublasLt" + file.substr(kStem.size()));
  dlopen(companion.c_str(), RTLD_NOW | RTLD_LOCAL);  // if it was needed, the next load says so
}

template <class Function>
void look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw Error(fmt::format("it has no function {}", name));
}

}  // namespace

CublasLibrary::CublasLibrary(const std::string& name) {
  load_companion(name);
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(dlerror());
  look_up(library, "cublasCreate_v2", create);
  look_up(library, "cublasDestroy_v2", destroy);
  look_up(library, "cublasGetProperty", get_property);
  look_up(library, "cublasGetStatusString", status_string);
  look_up(library, "cublasSetMathMode", set_math_mode);
  look_up(library, "cublasGetMathMode", get_math_mode);
  look_up(library, "cublasDotEx", dot);
  look_up(library, "cublasGemmEx", gemm);
}

std::string CublasLibrary::path() const {
  Dl_info origin{};
  if (dladdr(reinterpret_cast<void*>(create), &origin) == 0) throw Error("cannot locate cuBLAS");
  return std::filesystem::absolute(origin.dli_fname);
}

std::string CublasLibrary::version() const {
  const auto number = [this](libraryPropertyType part) {
    int value = 0;
    if (get_property(part, &value) != CUBLAS_STATUS_SUCCESS) {
      throw Error("cuBLAS cannot give its version");
    }
    return value;
  };
  return fmt::format("{}.{}.{}", number(MAJOR_VERSION), number(MINOR_VERSION), number(PATCH_LEVEL));
}

}  // namespace samebits::cuda
