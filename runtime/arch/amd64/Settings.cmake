set(MPIGRIND_LEAN_FLAGS -mgeneral-regs-only)
# See emit_align_jump(): the runtime's own hot loops are as full of jumps.
include(CheckCCompilerFlag)
check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries MPIGRIND_CAN_ALIGN_JUMPS)
if(MPIGRIND_CAN_ALIGN_JUMPS)
    target_compile_options(runtime_settings INTERFACE -Wa,-mbranches-within-32B-boundaries)
endif()
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
