mpigrind_unit_test(tools SOURCES tools_test.c LIBRARIES runtime_tools)
mpigrind_unit_test(runtime_rules SOURCES rules_test.c LIBRARIES runtime_settings)
