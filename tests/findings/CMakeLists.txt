mpigrind_unit_test(log_pattern SOURCES log_pattern_test.c)
mpigrind_unit_test(sink SOURCES sink_test.c ${PROJECT_SOURCE_DIR}/runtime/findings/sink.c)

foreach(class Layout Endings Suppressions Processes Ranks)
    mpigrind_python_test(findings/${class} logs.py ${class})
    set_property(TEST findings/${class} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
endforeach()

mpigrind_python_test(findings/Rebuilds rebuilds.py)
set_property(TEST findings/Rebuilds APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
