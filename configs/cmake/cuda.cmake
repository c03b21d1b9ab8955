# Builds the CUDA back end as a module, which src/backend/cuda_module.cpp finds through the RPATH.
set(cuda_module_name "")
if(ISPNMF_CUDA)
  # nvcc 13.0 rejects GCC 16 as its host compiler, so the module is C++20 and is compiled with the system's GCC.
  if(NOT DEFINED CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX} AND EXISTS /usr/bin/g++)
    set(CMAKE_CUDA_HOST_COMPILER /usr/bin/g++)
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 13 REQUIRED)

  file(GLOB cuda_sources CONFIGURE_DEPENDS src/cuda/*.cu)
  add_library(ispnmf_cuda MODULE ${cuda_sources})
  target_include_directories(ispnmf_cuda PRIVATE src)
  target_compile_features(ispnmf_cuda PRIVATE cuda_std_20)
  target_compile_options(ispnmf_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
    "$<$<CONFIG:>:-O3;-DNDEBUG>")
  target_link_libraries(ispnmf_cuda PRIVATE CUDA::cublas)
  set_target_properties(ispnmf_cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY ${ispnmf_runtime_directory})
  add_dependencies(ispnmf_library ispnmf_cuda)
  set(cuda_module_name $<TARGET_FILE_NAME:ispnmf_cuda>)
endif()
set_source_files_properties(src/backend/cuda_module.cpp PROPERTIES
  COMPILE_DEFINITIONS ISPNMF_CUDA_MODULE="${cuda_module_name}")
