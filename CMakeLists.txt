cmake_minimum_required(VERSION 4.4)
project(mcr VERSION 0.5.1 LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "MCR needs GCC 16 or later, not ${CMAKE_CXX_COMPILER_VERSION}. `./run build` installs it.")
endif()

option(MCR_CUDA "Build the CUDA kernels; needs nvcc and a CUDA LibTorch" OFF)
option(MCR_TAR "Read data sets in tar shards; needs libarchive" ON)
option(MCR_HUB "Download models from the hub; needs libcurl and OpenSSL" ON)
option(MCR_FUZZ "Build the fuzzer and nothing else; needs Clang" OFF)
option(MCR_UNITY "Compile each folder as one unit: faster from nothing, slower after a small edit" ON)
option(MCR_TESTS "Build the tests and mcr_probe" ON)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Unity)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
# For the shared library. The programs get the same flags, since they reuse its precompiled header.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fPIC;-fno-semantic-interposition>")
add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:>>:-O2>")  # if the app that fetched it sets no build type

find_package(LibTorch 2.11 REQUIRED)
find_package(OpenCV 5.0 REQUIRED COMPONENTS core geometry imgproc imgcodecs photo)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(simdjson REQUIRED)
find_package(pugixml REQUIRED)
find_package(Crc32c REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Plain REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc libxxhash libjpeg libpng
  libtiff-4>=4.5 libwebp libwebpmux zlib)

# What the project's own headers need. Some are here because they define macros, and a precompiled header is shared.
add_library(mcr_headers INTERFACE)
target_include_directories(mcr_headers INTERFACE src include)
target_link_libraries(mcr_headers INTERFACE LibTorch::cpu ${OpenCV_LIBS} nlohmann_json::nlohmann_json spdlog::spdlog
  Threads::Threads PkgConfig::Plain simdjson::simdjson)
set(MCR_PARSING_LIBRARIES yaml-cpp::yaml-cpp pugixml::pugixml)

if(MCR_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)  # without it, at::parallel_for runs on one thread
if(MCR_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)  # newer cards compile the sm_90 PTX when it loads
  endif()
  set(CMAKE_CUDA_STANDARD 20)  # the newest that nvcc 13.0 knows
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # CUDA::cudart is linked by name
  enable_language(CUDA)
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")  # they would put the older libstdc++ of nvcc's host compiler first
  find_package(CUDAToolkit REQUIRED)
  find_package(LibTorch REQUIRED COMPONENTS CUDA)
endif()

add_subdirectory(src)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()  # an app that fetches the project gets mcr::mcr alone
endif()

find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)
add_subdirectory(tools)
add_subdirectory(bench)
include(Package)
if(MCR_TESTS)
  add_subdirectory(tests)
endif()

# Programs look for the shipped configs in ../share/mcr/configs.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/mcr)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/mcr/configs SYMBOLIC)
