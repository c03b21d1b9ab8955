# Rejects an unsupported compiler. One other than GCC, such as the fuzzer's Clang, must use the libstdc++ of GCC 16.
block()
  set(min_gcc_version 16)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS min_gcc_version)
      set(error_reason "is GCC ${CMAKE_CXX_COMPILER_VERSION}")
    endif()
  else()
    try_compile(has_supported_libstdcxx
      SOURCE_FROM_CONTENT libstdcxx.cpp "#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= ${min_gcc_version});\nint main() {}"
      NO_CACHE CXX_STANDARD 23 CXX_STANDARD_REQUIRED ON)
    if(NOT has_supported_libstdcxx)
      set(error_reason "does not compile C++23 with the libstdc++ of GCC ${min_gcc_version}")
    endif()
  endif()
  if(error_reason)
    message(FATAL_ERROR "ispnmf requires GCC ${min_gcc_version} or later, but ${CMAKE_CXX_COMPILER} ${error_reason}. "
      "Set CXX and configure with --fresh, or run jobs/build.sh, which installs GCC from conda-forge.")
  endif()
endblock()
