if(MPIGRIND_ARCH STREQUAL amd64)
    mpigrind_unit_test(definedness_rules
        SOURCES rules_test.c forms.c machine.c run_natively.S stand_ins.c ../memcheck/stand_ins.c
        LIBRARIES runtime_tools runtime_definedness runtime_rules runtime_decode runtime_shadow runtime_lean)
    add_test(NAME definedness/sequences COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sequences.py ${MPIGRIND_BIN_DIR}/mpigrind)
    set_tests_properties(definedness/sequences PROPERTIES TIMEOUT 300)
endif()
