mpigrind_unit_test(call_stack SOURCES call_stack_test.c fake_guest.c LIBRARIES runtime_calls)

set(costs ${PROJECT_SOURCE_DIR}/runtime/tools/costs)
add_library(fake_profiler OBJECT fake_guest.c fake_profiler.c ${costs}/cost_table.c ${costs}/events.c)
target_link_libraries(fake_profiler PUBLIC runtime_settings PkgConfig::CHECK)
foreach(part callgraph cache)
    mpigrind_unit_test(${part} SOURCES ${part}_test.c
        LIBRARIES fake_profiler runtime_calls runtime_callgraph runtime_cache)
endforeach()
