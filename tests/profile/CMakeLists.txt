mpigrind_unit_test(call_stack SOURCES call_stack_test.c fake_guest.c LIBRARIES runtime_calls)
