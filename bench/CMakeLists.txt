add_program(mcr_bench bridge.cpp census.cpp loading.cpp mcr_bench.cpp ops.cpp profile.cpp shapes.cpp)
