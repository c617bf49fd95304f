mpigrind_unit_test(shadow SOURCES shadow_test.c LIBRARIES runtime_shadow runtime_lean)
