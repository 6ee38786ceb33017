# Every source compiles once, into this library. The programs and the tests link it.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp data/layouts/*.cpp io/*/*.cpp ops/cpu/*.cpp)
list(FILTER sources EXCLUDE REGEX "_(cuda|curl|libarchive|none).cpp$")
add_library(mcr_internal STATIC ${sources})
target_link_libraries(mcr_internal PUBLIC mcr_headers OpenMP::OpenMP_CXX PRIVATE ${MCR_PARSING_LIBRARIES} Crc32c::crc32c)
set_source_files_properties(ranks/backends.cpp PROPERTIES COMPILE_OPTIONS "-isystem${PROJECT_SOURCE_DIR}/third_party")
set_source_files_properties(ops/cpu/loops.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-mavx2;-mfma")
target_precompile_headers(mcr_internal PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.h>")

if(MCR_CUDA)
  add_library(mcr_kernels STATIC ops/cuda/elementwise.cu ops/cuda/group_norm.cu ops/cuda/layer_norm.cu ops/cuda/tiling.cpp)
  target_include_directories(mcr_kernels PRIVATE .)
  set_target_properties(mcr_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(mcr_kernels PUBLIC CUDA::cudart)
  target_sources(mcr_internal PRIVATE core/gpu_cuda.cpp ops/cuda/functions.cpp ranks/nccl_cuda.cpp)
  list(TRANSFORM LibTorch_NCCL_INCLUDE_DIRS PREPEND -idirafter OUTPUT_VARIABLE nccl_options)
  set_source_files_properties(ranks/nccl_cuda.cpp PROPERTIES COMPILE_OPTIONS "${nccl_options}")
  target_link_libraries(mcr_internal PRIVATE mcr_kernels LibTorch::cuda)
else()
  target_sources(mcr_internal PRIVATE core/gpu_none.cpp ops/cuda/none.cpp ranks/nccl_none.cpp)
endif()

if(MCR_TAR)
  find_package(LibArchive REQUIRED)
  target_sources(mcr_internal PRIVATE io/tar_libarchive.cpp)
  target_link_libraries(mcr_internal PRIVATE LibArchive::LibArchive)
else()
  target_sources(mcr_internal PRIVATE io/tar_none.cpp)
endif()

if(MCR_HUB)
  find_package(CURL 7.87 REQUIRED)  # it keeps a token from other hosts, ports and schemes
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  target_sources(mcr_internal PRIVATE io/hub/client_curl.cpp io/hub/http_curl.cpp)
  target_link_libraries(mcr_internal PRIVATE CURL::libcurl OpenSSL::Crypto)
else()
  target_sources(mcr_internal PRIVATE io/hub/client_none.cpp)
endif()

compile_by_folder(mcr_internal)

# The library that apps link: what the functions of include/mcr reach in mcr_internal, and only they show.
add_library(mcr SHARED "$<FILTER:$<TARGET_OBJECTS:mcr_internal>,INCLUDE,(/api/|/unity_src_api_)[a-z_.]+$>")
add_library(mcr::mcr ALIAS mcr)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/mcr/*.h)
target_sources(mcr PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
target_compile_features(mcr PUBLIC cxx_std_20)
target_link_libraries(mcr PUBLIC opencv_core opencv_imgproc opencv_imgcodecs Threads::Threads PRIVATE mcr_internal)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
target_link_options(mcr PRIVATE "LINKER:--version-script=${exports},--no-undefined" INTERFACE "LINKER:--allow-shlib-undefined")
set_target_properties(mcr PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
