mpigrind_unit_test(sink SOURCES sink_test.c ${PROJECT_SOURCE_DIR}/runtime/findings/sink.c)
