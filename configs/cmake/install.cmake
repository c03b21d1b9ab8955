# The install rules, and the settings of the Debian package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/ispnmf)
install(TARGETS ispnmf_shared EXPORT ispnmf-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ispnmf TYPE INCLUDE)
install(EXPORT ispnmf-targets NAMESPACE ispnmf:: DESTINATION ${package_directory})
configure_file(configs/cmake/ispnmf-config.cmake.in ispnmf-config.cmake @ONLY)
write_basic_package_version_file(ispnmf-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ispnmf-config.cmake ${PROJECT_BINARY_DIR}/ispnmf-config-version.cmake
  DESTINATION ${package_directory})

# The runtime libraries go to a private directory, where they do not shadow the system's for other programs.
if(ispnmf_runtime_libraries OR ISPNMF_CUDA)
  set(runtime_install_directory ${CMAKE_INSTALL_LIBDIR}/ispnmf)
  install(FILES ${ispnmf_runtime_libraries} DESTINATION ${runtime_install_directory})
  if(ISPNMF_CUDA)
    install(TARGETS ispnmf_cuda DESTINATION ${runtime_install_directory})
  endif()
  set_property(TARGET ispnmf_shared APPEND PROPERTY INSTALL_RPATH $ORIGIN/ispnmf)
  # A process loads one libstdc++, which the executable's RPATH selects. So the directory is also added to the build
  # RPATH of a consumer, unless its compiler has a newer runtime.
  set(is_runtime_compatible
    $<AND:$<CXX_COMPILER_ID:${CMAKE_CXX_COMPILER_ID}>,$<VERSION_LESS_EQUAL:$<CXX_COMPILER_VERSION>,${CMAKE_CXX_COMPILER_VERSION}>>)
  target_link_directories(ispnmf_shared INTERFACE $<BUILD_INTERFACE:${ispnmf_runtime_directory}>
    $<INSTALL_INTERFACE:$<${is_runtime_compatible}:$<PATH:ABSOLUTE_PATH,${runtime_install_directory},$<INSTALL_PREFIX>>>>)
endif()

if(NOT ISPNMF_PROGRAM)
  return()
endif()

install(TARGETS ispnmf)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE relative_libdir)
if(ispnmf_runtime_libraries OR ISPNMF_CUDA)
  set_property(TARGET ispnmf APPEND PROPERTY INSTALL_RPATH $ORIGIN/${relative_libdir}/ispnmf)
endif()
install(DIRECTORY configs jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/ispnmf USE_SOURCE_PERMISSIONS
  FILES_MATCHING PATTERN *.conf PATTERN *.sbatch PATTERN *.sh REGEX "/(cmake|build.sh|quickstart.sh|toolchain.sh)$" EXCLUDE)
set(doc_directory ${CMAKE_INSTALL_DATADIR}/doc/ispnmf)
install(FILES README.md CHANGELOG.md DESTINATION ${doc_directory})
install(DIRECTORY docs DESTINATION ${doc_directory})

set(manual_path ${PROJECT_BINARY_DIR}/ispnmf.1)
set(completion_path ${PROJECT_BINARY_DIR}/ispnmf.bash)
add_custom_command(OUTPUT ${manual_path} ${completion_path}
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/generate_manual.sh $<TARGET_FILE:ispnmf> ${manual_path} ${completion_path}
  DEPENDS ispnmf configs/cmake/generate_manual.sh configs/cmake/manual.awk configs/cmake/completion.awk VERBATIM)
add_custom_target(ispnmf_manual ALL DEPENDS ${manual_path} ${completion_path})
install(FILES ${manual_path} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${completion_path} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ispnmf)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The ispnmf developers")
  set(CPACK_PACKAGE_DESCRIPTION "The program, its Slurm scripts, and the C++ library with its headers.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, libeigen3-dev, cmake")  # to build against the library
  include(CPack)
endif()
