# Copies the compiler's runtime libraries to ispnmf_runtime_directory, unless the system provides them. The targets
# load them from there, and install.cmake installs them. They are not linked statically, because libispnmf.so must
# share one exception state and one OpenMP thread count with its caller.
set(ispnmf_runtime_directory ${PROJECT_BINARY_DIR}/runtime)

block(PROPAGATE ispnmf_runtime_libraries)
  # The name that the linker searches for, and the soname, of each library.
  set(link_names libstdc++.so libgcc_s.so.1 libgomp.so libasan.so libubsan.so)
  set(sonames libstdc++.so.6 libgcc_s.so.1 libgomp.so.1 libasan.so.8 libubsan.so.1)
  set(ispnmf_runtime_libraries "")
  foreach(link_name soname IN ZIP_LISTS link_names sonames)
    set(copy_path ${ispnmf_runtime_directory}/${soname})
    string(REGEX REPLACE "^lib([^.]+).*" "\\1" library_name ${soname})
    unset(library_path)
    find_file(library_path ${link_name} PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE OPTIONAL)
    if(library_path)
      file(REAL_PATH ${library_path} library_path)
    endif()
    # If the compiler's conda environment also provides the dependencies, the installation needs it in any case.
    if(NOT library_path OR library_path MATCHES "^(/usr)?/lib(64)?/" OR ispnmf_conda_prefix
        OR NOT (library_name IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES OR library_name IN_LIST OpenMP_CXX_LIB_NAMES))
      file(REMOVE ${copy_path})
      continue()
    endif()
    file(MAKE_DIRECTORY ${ispnmf_runtime_directory})
    # The rename leaves the previous copy intact for any process that has it mapped.
    execute_process(COMMAND ${CMAKE_STRIP} --strip-debug -o ${copy_path}.partial ${library_path} COMMAND_ERROR_IS_FATAL ANY)
    file(RENAME ${copy_path}.partial ${copy_path})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_path})
    list(APPEND ispnmf_runtime_libraries ${copy_path})
  endforeach()
endblock()

if(ispnmf_runtime_libraries OR ISPNMF_CUDA)
  list(PREPEND CMAKE_BUILD_RPATH ${ispnmf_runtime_directory})
endif()
