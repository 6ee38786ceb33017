# The parsers alone, built by Clang with libFuzzer and the sanitizers.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources CONFIGURE_DEPENDS ${src}/io/formats/*.cpp ${src}/io/metadata/*.cpp ${src}/data/layouts/*.cpp)
foreach(name core/config core/error core/hash core/yaml_file data/catalog data/run_lengths data/settings io/files io/folders
    io/hub/environment io/hub/repository io/mask_file io/mask_levels io/model_config io/photo io/safetensors io/tar_libarchive
    io/weight_files masks/random_mask ranks/placement sdxl/lora sdxl/original_names sdxl/sampler sdxl/tokenizer
    sdxl/unet_config)
  list(APPEND sources ${src}/${name}.cpp)
endforeach()
find_package(LibArchive REQUIRED)

add_executable(mcr_fuzz fuzz.cpp ${sources})
target_link_libraries(mcr_fuzz PRIVATE mcr_headers ${MCR_PARSING_LIBRARIES} LibArchive::LibArchive)
target_precompile_headers(mcr_fuzz PRIVATE ${src}/precompiled.h)
compile_by_folder(mcr_fuzz)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(mcr_fuzz PRIVATE ${sanitizers})
target_compile_definitions(mcr_fuzz PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(mcr_fuzz PRIVATE ${sanitizers})
