add_program(mcr_bench bridge.cpp loading.cpp mcr_bench.cpp profile.cpp shapes.cpp)
