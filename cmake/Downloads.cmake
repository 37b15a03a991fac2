# Builds from their releases the libraries that Ubuntu 22.04 lacks: Highway 1.0 and toml++.
set(SAMEBITS_HIGHWAY_ARCHIVE "" CACHE STRING "Path or URL of Highway 1.0.3, if the system has none")
set(SAMEBITS_TOML_ARCHIVE "" CACHE STRING "Path or URL of toml++ 3.4.0, if the system has none")

if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()
include(FetchContent)

# Sets `sources` to the unpacked folder. NAME is the library's pacman name in the table of packages.
function(samebits_unpack name option release hash)
  set(archive "${${option}}")
  if(NOT archive)
    set(archive ${release})
  endif()
  message(STATUS "Taking ${name} from ${archive} (offline, name a copy of it in ${option})")
  # A folder with no CMakeLists.txt makes this only unpack: their own builds also want their tests.
  FetchContent_Declare(${name} URL ${archive} URL_HASH SHA256=${hash} INACTIVITY_TIMEOUT 30
                       SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(sources ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(samebits_download_highway)
  samebits_unpack(highway SAMEBITS_HIGHWAY_ARCHIVE
    https://github.com/google/highway/archive/refs/tags/1.0.3.tar.gz
    566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e)
  set(files aligned_allocator.cc per_target.cc print.cc targets.cc)
  list(TRANSFORM files PREPEND ${sources}/hwy/)
  add_library(hwy STATIC ${files})
  target_include_directories(hwy SYSTEM PUBLIC ${sources})
  add_library(hwy::hwy ALIAS hwy)
endfunction()

function(samebits_download_toml)
  samebits_unpack(tomlplusplus SAMEBITS_TOML_ARCHIVE
    https://github.com/marzer/tomlplusplus/archive/refs/tags/v3.4.0.tar.gz
    8517f65938a4faae9ccf8ebb36631a38c1cadfb5efa85d9a72e15b9e97d25155)
  add_library(tomlplusplus::tomlplusplus INTERFACE IMPORTED)
  target_include_directories(tomlplusplus::tomlplusplus INTERFACE ${sources}/include)
endfunction()
