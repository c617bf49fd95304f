set(MPIGRIND_LEAN_FLAGS -mgeneral-regs-only)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
