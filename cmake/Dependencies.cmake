# CMake would also look beside each folder on PATH. An active conda environment would then lend
# its own fmt or MPFR, built for another C++ library and gone when the environment is.
set(not_from_path NO_SYSTEM_ENVIRONMENT_PATH)

find_package(Threads REQUIRED)
find_package(fmt 8 REQUIRED ${not_from_path})
find_package(nlohmann_json 3.10 REQUIRED ${not_from_path})
find_package(CLI11 2 REQUIRED ${not_from_path})
find_package(tomlplusplus 3 REQUIRED ${not_from_path})
find_package(ZLIB REQUIRED)
if(SAMEBITS_TESTS)
  find_package(GTest REQUIRED ${not_from_path})
endif()

find_package(hwy 1.0 QUIET ${not_from_path})
if(NOT hwy_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/Highway.cmake)
endif()

find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED ${not_from_path})
find_library(MPFR_LIBRARY mpfr REQUIRED ${not_from_path})
find_library(GMP_LIBRARY gmp REQUIRED ${not_from_path})
add_library(mpfr::mpfr INTERFACE IMPORTED)
target_include_directories(mpfr::mpfr INTERFACE ${MPFR_INCLUDE_DIR})
target_link_libraries(mpfr::mpfr INTERFACE ${MPFR_LIBRARY} ${GMP_LIBRARY})

find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED ${not_from_path})
find_library(ZSTD_LIBRARY zstd REQUIRED ${not_from_path})
add_library(zstd::zstd INTERFACE IMPORTED)
target_include_directories(zstd::zstd INTERFACE ${ZSTD_INCLUDE_DIR})
target_link_libraries(zstd::zstd INTERFACE ${ZSTD_LIBRARY})

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED ${not_from_path})
add_library(xxhash::headers INTERFACE IMPORTED)
target_include_directories(xxhash::headers INTERFACE ${XXHASH_INCLUDE_DIR})

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED ${not_from_path})
add_library(random123::headers INTERFACE IMPORTED)
target_include_directories(random123::headers INTERFACE ${RANDOM123_INCLUDE_DIR})
