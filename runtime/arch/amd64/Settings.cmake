# The macro hides glibc's inline atof(), which GCC 8 refuses without vector registers.
set(MPIGRIND_LEAN_FLAGS -mgeneral-regs-only -D__NO_INLINE__)
# See emit_align_jump(): the runtime's own hot loops are as full of jumps.
include(CheckCCompilerFlag)
check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries MPIGRIND_CAN_ALIGN_JUMPS)
if(MPIGRIND_CAN_ALIGN_JUMPS)
    target_compile_options(runtime_settings INTERFACE -Wa,-mbranches-within-32B-boundaries)
endif()
# GCC would clear and copy structures with string instructions, which take longer to start than libc takes to finish.
target_compile_options(runtime_settings INTERFACE $<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
# A prefetch for writing, which older processors take for a no-op.
target_compile_options(runtime_settings INTERFACE -mprfchw)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_path(ZYCORE_INCLUDE_DIR Zycore/Types.h HINTS ${ZYDIS_INCLUDE_DIR} REQUIRED)
target_include_directories(runtime_settings SYSTEM INTERFACE ${ZYDIS_INCLUDE_DIR} ${ZYCORE_INCLUDE_DIR})
