function(ispnmf_add_test_executable target)
  add_executable(${target})
  ispnmf_add_source_directories(${target} ${ARGN})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE ispnmf_api ispnmf_cold_code GTest::gmock)
endfunction()

# Allows mpirun to run as root, and to start more processes than there are cores.
set(test_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMP_WAIT_POLICY=passive)

# The unit test directories mirror src. One executable runs with each process count from 1 to 5.
ispnmf_add_test_executable(unit_tests support/mpi core api kernels backend parallel matrix preprocess graph cluster optimize models analysis text io)
target_link_libraries(unit_tests PRIVATE ispnmf_formats)
foreach(process_count RANGE 1 5)
  add_test(NAME unit.np${process_count}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${process_count} $<TARGET_FILE:unit_tests> --gtest_brief=1)
  set_tests_properties(unit.np${process_count} PROPERTIES PROCESSORS ${process_count})
endforeach()

# The same tests on a device whose memory the host cannot access; see support/mpi/guarded_device.hpp.
foreach(process_count 1 4)
  add_test(NAME guarded.np${process_count} COMMAND ${CMAKE_COMMAND} -E env ISPNMF_TEST_DEVICE=guarded
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${process_count} $<TARGET_FILE:unit_tests> --gtest_brief=1)
  set_tests_properties(guarded.np${process_count} PROPERTIES PROCESSORS ${process_count})
endforeach()

# End-to-end tests, which run the ispnmf executable.
ispnmf_add_test_executable(cli_tests support/program cli)
target_link_libraries(cli_tests PRIVATE ispnmf_formats GTest::gtest_main nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE
  ISPNMF_PROGRAM="$<TARGET_FILE:ispnmf>" ISPNMF_MPIRUN="${MPIEXEC_EXECUTABLE}" ISPNMF_SOURCE="${PROJECT_SOURCE_DIR}")
add_library(fault_injection MODULE support/faults/fault_injection.cpp)
target_link_libraries(fault_injection PRIVATE ispnmf_internal MPI::MPI_CXX ${CMAKE_DL_LIBS})
target_compile_features(fault_injection PRIVATE cxx_std_23)
# The launcher preloads it too, so it must not need a sanitizer's runtime. Fortified headers define open() inline.
target_compile_options(fault_injection PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(fault_injection PRIVATE -fno-sanitize=all)
target_compile_definitions(cli_tests PRIVATE ISPNMF_FAULT_LIBRARY="$<TARGET_FILE:fault_injection>")
add_dependencies(cli_tests ispnmf fault_injection)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*_test.cpp)
foreach(source IN LISTS cli_sources)
  # Adds one CTest test per source file, filtered to the GoogleTest suites that the file defines.
  cmake_path(GET source STEM test_name)
  file(STRINGS ${source} suites REGEX "^TEST(_F)?\\(")
  list(TRANSFORM suites REPLACE "^TEST(_F)?\\(([A-Za-z0-9]+),.*" "\\2.*")
  list(REMOVE_DUPLICATES suites)
  list(JOIN suites ":" gtest_filter)
  add_test(NAME cli.${test_name} COMMAND cli_tests --gtest_filter=${gtest_filter})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
endforeach()

add_test(NAME slurm COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/slurm/jobs_test.sh $<TARGET_FILE:ispnmf>)
set_tests_properties(slurm PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)

# These tests install the build into a temporary directory, and use only the installed files.
function(ispnmf_add_script_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env CMAKE=${CMAKE_COMMAND} MPIRUN=${MPIEXEC_EXECUTABLE}
    CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}" ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
ispnmf_add_script_test(install.program install/program_test.sh prefix)
ispnmf_add_script_test(install.deb install/program_test.sh deb)
ispnmf_add_script_test(install.find_package install/library_test.sh)
ispnmf_add_script_test(install.fetch_content install/library_test.sh fetch)
set_tests_properties(install.fetch_content PROPERTIES COST 1000)  # schedules the slowest test first
ispnmf_add_script_test(install.toolchain install/toolchain_test.sh)
ispnmf_add_script_test(docs docs/examples_test.sh)

add_executable(library_bench bench/library.cpp)
target_link_libraries(library_bench PRIVATE ispnmf::ispnmf)

set(BLA_VENDOR OpenBLAS)
find_package(BLAS QUIET)
if(BLAS_FOUND)
  add_executable(kernel_bench bench/kernels.cpp)
  target_link_libraries(kernel_bench PRIVATE ispnmf_api ispnmf_internal BLAS::BLAS)
endif()

add_executable(load_input bench/load_input.cpp)
target_link_libraries(load_input PRIVATE ispnmf_api ispnmf_internal)

get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900)
