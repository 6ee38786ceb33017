# Every source compiles once, into this library. The programs and the tests link it.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp data/layouts/*.cpp ops/cpu/*.cpp)
list(FILTER sources EXCLUDE REGEX "_(cuda|libarchive|none).cpp$")
add_library(mcr_internal STATIC ${sources})
target_include_directories(mcr_internal PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mcr_internal
  PUBLIC LibTorch::cpu ${OpenCV_LIBS} nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads OpenMP::OpenMP_CXX
  PkgConfig::Plain simdjson::simdjson  # public because they define macros, and the programs reuse the precompiled header
  PRIVATE yaml-cpp::yaml-cpp Crc32c::crc32c)
target_link_libraries(mcr_internal PRIVATE opencv_photo)  # Telea's inpainting
set_source_files_properties(ranks/backends.cpp PROPERTIES COMPILE_OPTIONS "-isystem${PROJECT_SOURCE_DIR}/third_party")
set_source_files_properties(ops/cpu/loops.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-mavx2;-mfma")
target_precompile_headers(mcr_internal PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.h>")

if(MCR_CUDA)
  add_library(mcr_kernels STATIC ops/cuda/elementwise.cu ops/cuda/group_norm.cu ops/cuda/layer_norm.cu ops/cuda/tiling.cpp)
  target_include_directories(mcr_kernels PRIVATE .)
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
