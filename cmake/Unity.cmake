# compile_by_folder(TARGET): under MCR_UNITY, the target's sources of each folder compile as one unit. Every unit
# instantiates the templates of LibTorch's headers anew, precompiled or not, which is half of a small file's time.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MCR_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(folder STREQUAL "src/io/formats")
      continue()  # each format has the same private names
    endif()
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
