if(MPIGRIND_ARCH STREQUAL amd64)
    mpigrind_unit_test(definedness_rules
        SOURCES rules_test.c forms.c machine.c run_natively.S stand_ins.c ../memcheck/stand_ins.c
        LIBRARIES runtime_tools runtime_definedness runtime_rules runtime_decode runtime_shadow runtime_lean)
    # Most processors lack AVX-512, so its part is a test of its own, and the rest does not show as skipped.
    add_test(NAME unit/definedness_rules/avx512 COMMAND test_definedness_rules)
    set_tests_properties(unit/definedness_rules PROPERTIES ENVIRONMENT CK_EXCLUDE_TAGS=avx512)
    set_tests_properties(unit/definedness_rules/avx512 PROPERTIES ENVIRONMENT CK_INCLUDE_TAGS=avx512
        TIMEOUT 120 SKIP_RETURN_CODE 77)
endif()
