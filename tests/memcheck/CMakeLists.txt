mpigrind_unit_test(shadow SOURCES shadow_test.c stand_ins.c LIBRARIES runtime_shadow runtime_lean)
mpigrind_unit_test(heap SOURCES heap_test.c stand_ins.c LIBRARIES runtime_heap runtime_shadow runtime_lean)
