set(MPIGRIND_LEAN_FLAGS -msoft-float -mno-altivec -mno-vsx)
