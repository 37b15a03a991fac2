# The folders are fixed, since the program and the Python package find their other parts by them.
#
# Components: "program"; "python", which a wheel gets in its own way; and "carried", the libraries
# and licences that a wheel or a bundle takes along. That one is installed only by name, and last.
set(package_dir lib/cmake/samebits)

set_target_properties(samebits samebits_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS samebits DESTINATION bin)
install(TARGETS samebits_shared EXPORT samebits DESTINATION lib)
set(binaries bin/samebits lib/libsamebits.so)
foreach(worker samebits-cpu-worker samebits-cuda-worker samebits-simulated-worker)
  if(TARGET ${worker})
    set_target_properties(${worker} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${worker} DESTINATION libexec/samebits)
    list(APPEND binaries libexec/samebits/${worker})
  endif()
endforeach()
if(TARGET samebits-cuda)
  install(TARGETS samebits-cuda DESTINATION libexec/samebits)
endif()
install(DIRECTORY ${SAMEBITS_DATA_DIR} DESTINATION share PATTERN __pycache__ EXCLUDE)
# Beside the command that users type, which in a wheel is the Python package's.
set(script_dir bin)
if(SKBUILD)
  set(script_dir ${SKBUILD_SCRIPTS_DIR})
endif()
install(PROGRAMS scripts/nightly DESTINATION ${script_dir} RENAME samebits-nightly)
install(DIRECTORY examples/nightly DESTINATION share/samebits/examples USE_SOURCE_PERMISSIONS)
install(DIRECTORY api/include/samebits DESTINATION include)
install(DIRECTORY python/samebits DESTINATION lib/python COMPONENT python
        PATTERN __pycache__ EXCLUDE)

# find_package(samebits) works on an installation and on the build tree alike.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/samebitsConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
export(EXPORT samebits NAMESPACE samebits:: FILE ${PROJECT_BINARY_DIR}/samebitsTargets.cmake)
install(EXPORT samebits NAMESPACE samebits:: FILE samebitsTargets.cmake DESTINATION ${package_dir})
set(to_prefix .)
configure_file(cmake/samebitsConfig.cmake.in samebitsConfig.cmake @ONLY)
set(to_prefix ../../..)
configure_file(cmake/samebitsConfig.cmake.in to-install/samebitsConfig.cmake.txt @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/to-install/samebitsConfig.cmake.txt DESTINATION ${package_dir}
        RENAME samebitsConfig.cmake)
install(FILES ${PROJECT_BINARY_DIR}/samebitsConfigVersion.cmake DESTINATION ${package_dir})

install(CODE "set(binaries ${binaries})
              set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
              include([[${CMAKE_CURRENT_LIST_DIR}/CarryLibraries.cmake]])"
        COMPONENT carried EXCLUDE_FROM_ALL)
include(${CMAKE_CURRENT_LIST_DIR}/Licences.cmake)
