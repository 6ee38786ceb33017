# Every source compiles once, into this library. The programs and the tests link it.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "core/gpu_(cuda|none).cpp$")
add_library(mcr_internal STATIC ${sources})
target_include_directories(mcr_internal PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mcr_internal
  PUBLIC LibTorch::cpu ${OpenCV_LIBS} nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads
  PkgConfig::Plain  # public because it defines a macro, and the programs reuse the precompiled header
  PRIVATE yaml-cpp::yaml-cpp)
target_precompile_headers(mcr_internal PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.h>")

if(MCR_CUDA)
  add_library(mcr_kernels STATIC ops/cuda/elementwise.cu ops/cuda/group_norm.cu ops/cuda/layer_norm.cu ops/cuda/tiling.cpp)
  target_include_directories(mcr_kernels PRIVATE .)
  target_link_libraries(mcr_kernels PUBLIC CUDA::cudart)
  target_sources(mcr_internal PRIVATE core/gpu_cuda.cpp ops/cuda/functions.cpp)
  target_link_libraries(mcr_internal PRIVATE mcr_kernels LibTorch::cuda)
else()
  target_sources(mcr_internal PRIVATE core/gpu_none.cpp ops/cuda/none.cpp)
endif()
