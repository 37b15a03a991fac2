# Run at installation. Copies the shared libraries that `binaries` need into lib/samebits.
#
# Each copy gets a name of its own, libmpfr-samebits.so.6, since a process holds one library of
# each name: else ours would stand in for the one that a user's Python package needs, or the reverse.
cmake_policy(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/Packages.cmake)

find_program(patchelf patchelf NO_CACHE)
if(NOT patchelf)
  samebits_stop_if_missing(patchelf)
endif()
function(samebits_patch)
  execute_process(COMMAND ${patchelf} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

get_filename_component(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
set(folder ${prefix}/lib/samebits)
list(TRANSFORM binaries PREPEND ${prefix}/)

# The C and C++ runtimes stay the machine's own, as PyTorch and the GPU's driver share them.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${binaries} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")

file(MAKE_DIRECTORY ${folder})
set(renamings "")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  string(REPLACE .so -samebits.so new_name ${name})
  message(STATUS "Carrying: ${library} as ${new_name}")
  file(COPY_FILE ${library} ${folder}/${new_name})
  file(CHMOD ${folder}/${new_name} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  samebits_patch(--set-soname ${new_name} ${folder}/${new_name})
  list(APPEND renamings --replace-needed ${name} ${new_name})
  list(APPEND binaries ${folder}/${new_name})
endforeach()

foreach(binary IN LISTS binaries)
  cmake_path(GET binary PARENT_PATH origin)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${origin} OUTPUT_VARIABLE way)
  if(renamings)
    samebits_patch(${renamings} ${binary})
  endif()
  # RPATH, unlike RUNPATH, leaves the program's own path in force. A conda Python thus still gets
  # its own libstdc++, which its PyTorch needs, when samebits is the first to ask for one.
  samebits_patch(--force-rpath --set-rpath $ORIGIN/${way} ${binary})
endforeach()
