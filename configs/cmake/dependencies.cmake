# Finds the dependencies of this configuration, and reports all missing ones in one error message.
set(missing_dependencies "")

macro(ispnmf_find_package display_name package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND missing_dependencies ${display_name})
  endif()
endmacro()

# Finds `header` and `library`, for which some distributions have no CMake package, and adds them to ispnmf_formats.
macro(ispnmf_find_format_library display_name header library)
  find_path(${library}_INCLUDE_DIR ${header})
  find_library(${library}_LIBRARY ${library})
  if(${library}_INCLUDE_DIR AND ${library}_LIBRARY)
    target_include_directories(ispnmf_formats SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
    target_link_libraries(ispnmf_formats INTERFACE ${${library}_LIBRARY})
  else()
    list(APPEND missing_dependencies ${display_name})
  endif()
endmacro()

# If the compiler is in a conda environment, prefers the libraries of that environment to the system's.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_directory)
if(EXISTS ${compiler_directory}/../conda-meta)
  cmake_path(GET compiler_directory PARENT_PATH ispnmf_conda_prefix)
  list(APPEND CMAKE_PREFIX_PATH ${ispnmf_conda_prefix})
endif()

set(MPI_CXX_SKIP_MPICXX ON)
ispnmf_find_package("MPI" MPI COMPONENTS CXX)
ispnmf_find_package("OpenMP" OpenMP COMPONENTS CXX)
ispnmf_find_package("Eigen 3.4 or later" Eigen3 NO_MODULE)
if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS 3.4)  # find_package(Eigen3 3.4) would reject Eigen 5
  list(APPEND missing_dependencies "Eigen 3.4 or later")
endif()
ispnmf_find_package("Highway 1.0.3 or later" hwy 1.0.3)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  list(APPEND missing_dependencies "xxHash")
endif()

if(ISPNMF_PROGRAM)
  ispnmf_find_package("Boost 1.74 or later, with Program_options" Boost 1.74 CONFIG COMPONENTS program_options)
  ispnmf_find_package("nlohmann-json" nlohmann_json 3)
else()
  ispnmf_find_package("Boost 1.74 or later" Boost 1.74 CONFIG)
endif()

if(ISPNMF_FILES)
  # FindHDF5 requires C. It is enabled after FindOpenMP, which would otherwise select the C compiler's libgomp.
  enable_language(C)
  set(HDF5_PREFER_PARALLEL ON)
  find_package(HDF5 1.10.7 QUIET COMPONENTS C)
  if(NOT HDF5_FOUND OR NOT HDF5_IS_PARALLEL)
    list(APPEND missing_dependencies "HDF5 1.10.7 or later, built with MPI")
  endif()
  ispnmf_find_package("fast_float" FastFloat)
  ispnmf_find_package("LibLZF" liblzf)
  ispnmf_find_package("libpng" PNG 1.6)

  add_library(ispnmf_formats INTERFACE)
  target_link_libraries(ispnmf_formats INTERFACE FastFloat::fast_float liblzf::liblzf PNG::PNG)
  ispnmf_find_format_library("ISA-L" isa-l.h isal)
  ispnmf_find_format_library("libjpeg-turbo" turbojpeg.h turbojpeg)
  ispnmf_find_format_library("libzip" zip.h zip)
  ispnmf_find_format_library("matio" matio.h matio)  # its pkg-config flags include serial HDF5's headers
endif()

if(ISPNMF_TESTS)
  ispnmf_find_package("GoogleTest" GTest CONFIG)
  if(NOT TARGET GTest::gmock)
    list(APPEND missing_dependencies "GoogleMock")
  endif()
endif()

if(missing_dependencies)
  list(JOIN missing_dependencies "\n  " missing_dependencies)
  message(FATAL_ERROR "Cannot find these dependencies of ispnmf:\n  ${missing_dependencies}\n"
    "docs/install.md describes how to install them from apt, conda-forge (without root) or modules.")
endif()
