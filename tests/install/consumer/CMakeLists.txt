cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

if(REPOSITORY_URL)
  include(FetchContent)
  FetchContent_Declare(ispnmf GIT_REPOSITORY ${REPOSITORY_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(ispnmf)
else()
  find_package(ispnmf 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ispnmf::ispnmf)
# With these flags Eigen's alignment and allocator differ from the library's, and none of its functions is inlined.
target_compile_options(consumer PRIVATE -march=native -O0)
