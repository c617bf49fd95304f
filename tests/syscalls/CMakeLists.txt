execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
list(TRANSFORM calls REPLACE "#define __NR_(.+) (.+)" "{\"\\1\", \\2},\n")
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT header_calls.inc CONTENT "${calls}")
mpigrind_unit_test(syscall_table SOURCES table_test.c LIBRARIES runtime_syscalls)
target_include_directories(test_syscall_table PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The test reads the rows and runs no shape, so the rest of the runtime is left out.
target_link_options(test_syscall_table PRIVATE -Wl,--unresolved-symbols=ignore-all -no-pie)
