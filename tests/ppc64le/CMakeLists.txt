if(NOT MPIGRIND_ARCH STREQUAL ppc64le)
    return()
endif()

add_executable(describe_instructions describe_instructions.c)
target_link_libraries(describe_instructions PRIVATE runtime_decode)
mpigrind_python_test(ppc64le/decoder decoder.py ${CMAKE_OBJDUMP} "${CMAKE_SYSROOT}/" ${CMAKE_CROSSCOMPILING_EMULATOR}
    $<TARGET_FILE:describe_instructions>)
set_tests_properties(ppc64le/decoder PROPERTIES LABELS "")
