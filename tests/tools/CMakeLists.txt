mpigrind_python_test(tools/Example example.py Example)
set_property(TEST tools/Example APPEND PROPERTY ENVIRONMENT MPIGRIND_IS_CROSS=$<BOOL:${CMAKE_CROSSCOMPILING}>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher:${PROJECT_SOURCE_DIR}/tests/findings:${PROJECT_SOURCE_DIR}/tests/testbeds)
set_tests_properties(tools/Example PROPERTIES LABELS "")
mpigrind_unit_test(tools SOURCES tools_test.c LIBRARIES runtime_tools)
