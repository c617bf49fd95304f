mpigrind_unit_test(shadow SOURCES shadow_test.c stand_ins.c LIBRARIES runtime_shadow runtime_lean)
mpigrind_unit_test(heap SOURCES heap_test.c stand_ins.c LIBRARIES runtime_heap runtime_shadow runtime_lean)

# The installed header must compile cleanly under the project's own warnings.
add_library(header_user OBJECT guests/value_origins.c)
target_include_directories(header_user PRIVATE ${PROJECT_BINARY_DIR}/include)
