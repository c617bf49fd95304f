mpigrind_unit_test(tools SOURCES tools_test.c LIBRARIES runtime_tools)
