mpigrind_unit_test(definedness_rules
    SOURCES rules_test.c forms.c machine.c run_natively.S ../memcheck/stand_ins.c
    LIBRARIES runtime_definedness runtime_rules runtime_decode runtime_shadow runtime_lean)
