cmake_minimum_required(VERSION 4.4)
project(ispnmf VERSION 0.1.0 DESCRIPTION "Non-negative matrix factorization on one core or an MPI cluster"
  LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(ISPNMF_PROGRAM "Build the program as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(ISPNMF_FILES "Build the library with file support, which needs HDF5; the program implies it" OFF)
option(ISPNMF_CUDA "Build the CUDA back end, for --device gpu" OFF)
option(ISPNMF_TESTS "Build the tests and benchmarks" OFF)
option(ISPNMF_FUZZ "Build the readers' fuzzer, with Clang" OFF)
if(ISPNMF_PROGRAM)
  set(ISPNMF_FILES ON)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # module scanning disables the unity build
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # finds the libraries of a module or conda environment

include(configs/cmake/compiler.cmake)
include(configs/cmake/dependencies.cmake)
include(configs/cmake/runtime.cmake)
include(configs/cmake/presets.cmake)

# FindMPI and FindHDF5 report unused libraries, such as Open MPI's C++ bindings and libcurl.
add_link_options(LINKER:--as-needed)

# The compile settings of every target. There is no -march, because the kernels select a SIMD target at run time.
add_library(ispnmf_internal INTERFACE)
target_include_directories(ispnmf_internal INTERFACE src)
target_include_directories(ispnmf_internal SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(ispnmf_internal INTERFACE Boost::headers OpenMP::OpenMP_CXX)
target_compile_definitions(ispnmf_internal INTERFACE EIGEN_DONT_PARALLELIZE ISPNMF_VERSION="${PROJECT_VERSION}")
target_compile_options(ispnmf_internal INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow
  # GCC 16 reports false positives in Eigen's vectorized loops over small arrays, and in devirtualized calls.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>
  # GCC treats the source files that a unity build includes as headers.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  # Optimizes when a parent project sets no build type.
  "$<$<CONFIG:>:-O3;-DNDEBUG>")

# For targets without hot loops, where -O1 halves the compile time.
add_library(ispnmf_cold_code INTERFACE)
target_compile_options(ispnmf_cold_code INTERFACE $<$<CONFIG:Release,>:-O1>)

# Adds the sources under each directory in ARGN to `target` as one unity group, because headers dominate compile time.
function(ispnmf_add_source_directories target)
  foreach(directory IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    string(MAKE_C_IDENTIFIER ${directory} unity_group)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unity_group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_link_libraries(${target} PRIVATE ispnmf_internal)
endfunction()
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

# Adds a static library that is compiled once for the program, the tests and the shared library.
function(ispnmf_add_component target)
  add_library(${target} STATIC)
  ispnmf_add_source_directories(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -ffunction-sections)
endfunction()

ispnmf_add_component(ispnmf_library
  src/models src/optimize src/analysis src/cluster src/graph src/preprocess src/cpu src/matrix src/parallel
  src/backend src/core)
target_sources(ispnmf_library PRIVATE src/kernels/kernels.cpp)
target_compile_features(ispnmf_library PUBLIC cxx_std_23)
target_include_directories(ispnmf_library PUBLIC include)
target_link_libraries(ispnmf_library PUBLIC MPI::MPI_CXX Eigen3::Eigen PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
include(configs/cmake/cuda.cmake)

ispnmf_add_component(ispnmf_workflow src/workflow)
target_link_libraries(ispnmf_workflow PUBLIC ispnmf_library PRIVATE ispnmf_cold_code)

ispnmf_add_component(ispnmf_api src/api)
ispnmf_embed_presets(ispnmf_api)
target_link_libraries(ispnmf_api PUBLIC ispnmf_workflow PRIVATE ispnmf_cold_code)
if(ISPNMF_FILES)
  ispnmf_add_component(ispnmf_io src/io src/report src/text)
  target_link_libraries(ispnmf_io PUBLIC ispnmf_workflow HDF5::HDF5 PRIVATE ispnmf_formats)
  target_link_libraries(ispnmf_api PUBLIC ispnmf_io)
  set(excluded_api_sources src/api/without_files.cpp)
else()
  file(GLOB excluded_api_sources CONFIGURE_DEPENDS src/api/files/*.cpp)
endif()
set_source_files_properties(${excluded_api_sources} PROPERTIES HEADER_FILE_ONLY ON)

# The public library. include/ispnmf/compiled.hpp explains why it is shared and why its exports are restricted.
add_library(ispnmf_shared SHARED $<TARGET_OBJECTS:ispnmf_api>)
add_library(ispnmf::ispnmf ALIAS ispnmf_shared)
set(version_script ${PROJECT_SOURCE_DIR}/configs/cmake/exports.map)
set_target_properties(ispnmf_shared PROPERTIES OUTPUT_NAME ispnmf EXPORT_NAME ispnmf LINK_DEPENDS ${version_script}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_options(ispnmf_shared PRIVATE LINKER:--version-script=${version_script} LINKER:--gc-sections)
target_compile_features(ispnmf_shared PUBLIC cxx_std_23)
target_include_directories(ispnmf_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ispnmf_shared PUBLIC MPI::MPI_CXX Eigen3::Eigen PRIVATE ispnmf_api)

if(ISPNMF_PROGRAM)
  add_executable(ispnmf)
  ispnmf_add_source_directories(ispnmf src/cli)
  target_link_libraries(ispnmf PRIVATE ispnmf_api ispnmf_cold_code Boost::program_options nlohmann_json::nlohmann_json)
endif()

include(configs/cmake/install.cmake)

if(ISPNMF_FUZZ)
  set(sanitizers address,undefined)
  add_executable(fuzz_inputs tests/fuzz/inputs.cpp)
  target_link_libraries(fuzz_inputs PRIVATE ispnmf_io ispnmf_formats ispnmf_internal -fsanitize=fuzzer,${sanitizers})
  target_compile_options(ispnmf_io PUBLIC -fsanitize=fuzzer-no-link,${sanitizers} -fno-sanitize-recover=all)
endif()

if(ISPNMF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
