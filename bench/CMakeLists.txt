add_program(mcr_bench loading.cpp mcr_bench.cpp profile.cpp shapes.cpp)
