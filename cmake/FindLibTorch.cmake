# Finds LibTorch under LibTorch_ROOT or CMAKE_PREFIX_PATH: a conda package, the archive, or a wheel's torch/ folder.
# Defines LibTorch::cpu, and LibTorch::cuda for the component CUDA. With a wheel, LibTorch_NCCL_INCLUDE_DIRS
# has the headers that ProcessGroupNCCL.hpp includes.
#
# LibTorch's own package file is not used: with a CUDA LibTorch it demands the whole CUDA toolkit and links a second
# copy of the libraries that a wheel already brings.
find_path(LibTorch_INCLUDE_DIR ATen/ATen.h)
find_library(LibTorch_CPU_LIBRARY torch_cpu)
find_library(LibTorch_C10_LIBRARY c10)
find_library(LibTorch_CUDA_LIBRARY torch_cuda)
find_library(LibTorch_C10_CUDA_LIBRARY c10_cuda)
if(LibTorch_CUDA_LIBRARY AND LibTorch_C10_CUDA_LIBRARY)
  set(LibTorch_CUDA_FOUND TRUE)
endif()

if(LibTorch_INCLUDE_DIR)
  file(STRINGS "${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h" lines REGEX "define TORCH_VERSION_(MAJOR|MINOR) ")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers "." LibTorch_VERSION)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU_LIBRARY LibTorch_C10_LIBRARY LibTorch_INCLUDE_DIR
  VERSION_VAR LibTorch_VERSION
  HANDLE_COMPONENTS)

if(LibTorch_FOUND AND NOT TARGET LibTorch::cpu)
  add_library(LibTorch::cpu INTERFACE IMPORTED)
  target_include_directories(LibTorch::cpu INTERFACE
    "${LibTorch_INCLUDE_DIR}" "${LibTorch_INCLUDE_DIR}/torch/csrc/api/include")
  target_link_libraries(LibTorch::cpu INTERFACE "${LibTorch_CPU_LIBRARY}" "${LibTorch_C10_LIBRARY}")
  # LibTorch finds its own dependencies at run time.
  target_link_options(LibTorch::cpu INTERFACE "LINKER:--allow-shlib-undefined")

  if(LibTorch_CUDA_FOUND)
    add_library(LibTorch::cuda INTERFACE IMPORTED)
    target_link_libraries(LibTorch::cuda INTERFACE LibTorch::cpu "${LibTorch_CUDA_LIBRARY}" "${LibTorch_C10_CUDA_LIBRARY}")
    # cuDNN's attention needs NVRTC, which opens this library by its bare name. In a wheel, only Python would load it.
    file(REAL_PATH "${LibTorch_INCLUDE_DIR}/../../nvidia" wheels)
    file(GLOB LibTorch_NCCL_INCLUDE_DIRS "${wheels}/nccl/include" "${wheels}/cu[0-9]*/include")
    file(GLOB builtins "${wheels}/*/lib/libnvrtc-builtins.so.*")
    foreach(library IN LISTS builtins)
      cmake_path(GET library PARENT_PATH folder)
      target_link_options(LibTorch::cuda INTERFACE "-Wl,-rpath,${folder},--push-state,--no-as-needed,${library},--pop-state")
    endforeach()
  endif()
endif()
