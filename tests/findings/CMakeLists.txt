mpigrind_unit_test(log_pattern SOURCES log_pattern_test.c)
mpigrind_unit_test(sink SOURCES sink_test.c ${PROJECT_SOURCE_DIR}/runtime/findings/sink.c)
