cmake_minimum_required(VERSION 4.4)
project(mcr_examples LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# With MCR_GIT_URL, the library is fetched and built along with the examples.
if(MCR_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(mcr GIT_REPOSITORY ${MCR_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(mcr)
else()
  find_package(mcr REQUIRED)
endif()

foreach(name remove_file remove_mat remove_many perturb_mask train)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE mcr::mcr)
endforeach()
