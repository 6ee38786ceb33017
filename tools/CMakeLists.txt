add_library(mcr_program STATIC cli11.cpp launcher.cpp model_options.cpp program.cpp progress.cpp removal_batch.cpp
  stop_signals.cpp training_program.cpp)
target_include_directories(mcr_program PUBLIC .)
target_compile_definitions(mcr_program PUBLIC CLI11_COMPILE PRIVATE MCR_VERSION="${PROJECT_VERSION}")
target_link_libraries(mcr_program PUBLIC mcr_internal CLI11::CLI11 PRIVATE indicators::indicators)

function(compile_like_library target)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM mcr_internal)
  endif()
  compile_by_folder(${target})
endfunction()
compile_like_library(mcr_program)

# add_program(NAME SOURCE...)
function(add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE mcr_program)
  compile_like_library(${name})
endfunction()

add_program(mcr_train mcr_train.cpp)
add_program(gsg_train gsg_train.cpp)
add_program(mcr_infer mcr_infer.cpp)
add_program(mcr_mini mcr_mini.cpp)
add_program(mcr_eval mcr_eval.cpp)
set_property(GLOBAL PROPERTY MCR_PROGRAMS mcr_train gsg_train mcr_infer mcr_eval)  # those that are installed
