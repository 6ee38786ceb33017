add_program(mcr_probe mcr_probe.cpp)
add_program(mcr_records mcr_records.cpp)

# The fuzzer and the examples have builds of their own. This one compiles them for its warnings, and for clang-tidy.
file(GLOB examples CONFIGURE_DEPENDS ../examples/*.cpp)
add_library(mcr_checked OBJECT fuzz/fuzz.cpp ${examples})
target_link_libraries(mcr_checked PRIVATE mcr_headers)

find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_program(mcr_tests ${sources} ../bench/bridge.cpp ../bench/census.cpp ../bench/shapes.cpp)
target_include_directories(mcr_tests PRIVATE . ..)
target_link_libraries(mcr_tests PRIVATE GTest::gmock_main)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/mcr)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/bridge/goub ${PROJECT_BINARY_DIR}/share/mcr/goub SYMBOLIC)
