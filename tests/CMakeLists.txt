add_program(mcr_probe mcr_probe.cpp)
