# Installs, in the component "carried", the licence of everything that is carried or compiled in.
# The texts are those of the very packages that the build used.

set(licence_dir share/samebits/licenses)
if(SKBUILD_METADATA_DIR)
  set(licence_dir ${SKBUILD_METADATA_DIR}/licenses)
endif()
set(notice "samebits includes the works below. Their licences are in the folders beside this file.

Those in lib/samebits are shared libraries, changed only in their names and search paths. To use
another build of one, such as MPFR or GMP, copy it over the file there.
")

# Debian's copyright files only point to the long licences. The LGPL in turn builds on the GPL.
function(samebits_cited_licences files result)
  set(texts "")
  foreach(file IN LISTS files)
    file(READ ${file} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" cited "${text}")
    if(cited MATCHES "/LGPL(-3|;|$)")
      list(APPEND cited /usr/share/common-licenses/GPL-3)
    endif()
    foreach(path IN LISTS cited)
      if(EXISTS ${path})
        list(APPEND texts ${path})
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES texts)
  set(${result} ${texts} PARENT_SCOPE)
endfunction()

# samebits_licence(NAME TERMS SOURCE PATTERN...) takes the files of the first pattern that has any.
function(samebits_licence name terms source)
  string(APPEND notice "\n${name}\n  licence: ${terms}\n  source: ${source}\n")
  set(files "")
  foreach(pattern IN LISTS ARGN)
    if(NOT files)
      file(GLOB files LIST_DIRECTORIES false ${pattern})
    endif()
  endforeach()
  samebits_cited_licences("${files}" cited)
  foreach(file IN LISTS files cited)
    file(REAL_PATH ${file} text)
    cmake_path(GET file FILENAME file_name)
    install(FILES ${text} DESTINATION ${licence_dir}/${name} RENAME ${file_name}
            COMPONENT carried EXCLUDE_FROM_ALL)
  endforeach()
  if(NOT files)
    string(APPEND notice "  The machine that built this had no copy of the licence: see the source.\n")
    install(CODE "message(WARNING \"Found no licence text for ${name}: add it before passing this on\")"
            COMPONENT carried EXCLUDE_FROM_ALL)
  endif()
  set(notice "${notice}" PARENT_SCOPE)
endfunction()

cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST prefixes)
list(PREPEND prefixes ${CMAKE_PREFIX_PATH})
list(APPEND prefixes /usr/local /usr)

foreach(row IN LISTS package_rows)
  samebits_read_row("${row}")
  if(use STREQUAL "tool")
    continue()
  endif()
  string(REGEX REPLACE "-devel$" "" rpm ${dnf})
  set(patterns ${FETCHCONTENT_BASE_DIR}/${pacman}-src/LICENSE*)
  foreach(prefix IN LISTS prefixes)
    list(APPEND patterns ${prefix}/share/doc/${apt}/copyright ${prefix}/share/doc/${pacman}/COPYING*)
    foreach(package ${rpm} ${dnf} ${rpm}-libs ${pacman})
      list(APPEND patterns ${prefix}/share/licenses/${package}/*)
    endforeach()
  endforeach()
  samebits_licence(${pacman} ${licence} ${source} ${patterns})
endforeach()

samebits_licence(libstdc++ "GPL-3.0-or-later WITH GCC-exception-3.1" https://gcc.gnu.org
  /usr/share/doc/libstdc++6/copyright /usr/share/licenses/libgcc/* /usr/share/licenses/gcc-libs/*)
samebits_licence(digits CC-BY-4.0 "the UCI Machine Learning Repository"
  ${PROJECT_SOURCE_DIR}/suites/data/README.md)

if(TARGET samebits-cuda-worker)
  # As NVIDIA's installer, its pip packages, its Debian packages and Debian's own lay them out.
  get_directory_property(toolkit DIRECTORY kernels/cuda DEFINITION CUDAToolkit_BIN_DIR)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  get_directory_property(release DIRECTORY kernels/cuda DEFINITION CUDAToolkit_VERSION)
  string(REGEX REPLACE "^([0-9]+)\\.([0-9]+).*" "\\1-\\2" release ${release})
  set(whole_toolkit ${toolkit}/EULA.txt /usr/share/doc/nvidia-cuda-dev/copyright)
  samebits_licence(cuda-runtime "NVIDIA CUDA Toolkit EULA" https://docs.nvidia.com/cuda/eula
    ${toolkit}/*/nvidia_cuda_runtime*.dist-info/licenses/*
    /usr/share/doc/cuda-cudart-${release}/copyright ${whole_toolkit})
  samebits_licence(cub "BSD-3-Clause AND Apache-2.0 WITH LLVM-exception" https://github.com/NVIDIA/cccl
    ${toolkit}/*/nvidia_cuda_cccl*.dist-info/licenses/*
    /usr/share/doc/cuda-cccl-${release}/copyright /usr/share/doc/libcub-dev/copyright
    ${whole_toolkit})
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/NOTICE.txt CONTENT "@notice@" @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/NOTICE.txt DESTINATION ${licence_dir}
        COMPONENT carried EXCLUDE_FROM_ALL)
