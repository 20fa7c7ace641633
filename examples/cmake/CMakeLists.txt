cmake_minimum_required(VERSION 3.25)
project(tensorwell_example LANGUAGES C CXX)

set(TENSORWELL_GIT_URL "" CACHE STRING "Build Tensorwell from here, in place of an installed one")
set(TENSORWELL_GIT_TAG main CACHE STRING "The commit, tag or branch to build")

if(TENSORWELL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tensorwell
    GIT_REPOSITORY ${TENSORWELL_GIT_URL} GIT_TAG ${TENSORWELL_GIT_TAG})
  FetchContent_MakeAvailable(tensorwell)
else()
  find_package(tensorwell 0.1 REQUIRED)
endif()

# With tensorwell::client alone, call Client::Connect in place of InProcessClient.
add_executable(example main.cc)
target_link_libraries(example PRIVATE tensorwell::in_process)
