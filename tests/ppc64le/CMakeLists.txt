if(NOT MPIGRIND_ARCH STREQUAL ppc64le)
    return()
endif()

include(${PROJECT_SOURCE_DIR}/runtime/arch/ppc64le/Settings.cmake)

add_executable(describe_instructions describe_instructions.c)
target_link_libraries(describe_instructions PRIVATE runtime_decode)

add_library(power_machine OBJECT machine.c run_natively.S)
target_link_libraries(power_machine PUBLIC runtime_settings)
mpigrind_unit_test(definedness_rules
    SOURCES rules_test.c ../definedness/stand_ins.c ../memcheck/stand_ins.c
    LIBRARIES power_machine runtime_tools runtime_definedness runtime_rules runtime_decode runtime_shadow runtime_lean)
set_tests_properties(unit/definedness_rules PROPERTIES ENVIRONMENT QEMU_CPU=power10)
set_source_files_properties(../definedness/stand_ins.c PROPERTIES COMPILE_OPTIONS
    "${MPIGRIND_LEAN_FLAGS};-include;${PROJECT_SOURCE_DIR}/runtime/core/lean.h")

add_executable(random_code random_code.c)
target_link_libraries(random_code PRIVATE power_machine runtime_decode)
