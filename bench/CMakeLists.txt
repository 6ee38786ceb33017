add_program(mcr_bench mcr_bench.cpp profile.cpp shapes.cpp)
