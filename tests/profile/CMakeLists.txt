mpigrind_unit_test(call_stack SOURCES call_stack_test.c fake_guest.c LIBRARIES runtime_tools runtime_calls)

set(costs ${PROJECT_SOURCE_DIR}/runtime/services/costs)
add_library(fake_profiler OBJECT fake_guest.c fake_profiler.c ${costs}/cost_table.c ${costs}/events.c)
target_link_libraries(fake_profiler PUBLIC runtime_settings PkgConfig::CHECK)
set(profiler runtime_tools runtime_calls runtime_allocations runtime_callgraph runtime_cache runtime_lean)
mpigrind_unit_test(callgraph SOURCES callgraph_test.c LIBRARIES fake_profiler ${profiler})
mpigrind_unit_test(cache SOURCES cache_test.c LIBRARIES fake_profiler ${profiler})

# The tests know its calls, so its flags are fixed whatever the build type.
add_custom_command(OUTPUT sample DEPENDS sample.c
    COMMAND gcc -O1 -g -Wall -Wextra -Werror -pthread -Wl,-z,now ${CMAKE_CURRENT_SOURCE_DIR}/sample.c -o sample)
add_custom_command(OUTPUT wander DEPENDS wander.c
    COMMAND gcc -O2 -g -Wall -Wextra -Werror ${CMAKE_CURRENT_SOURCE_DIR}/wander.c -o wander)
add_custom_command(OUTPUT accesses DEPENDS accesses.c
    COMMAND gcc -O3 -g -Wall -Wextra -Werror -pthread ${CMAKE_CURRENT_SOURCE_DIR}/accesses.c -o accesses)
add_custom_target(profile_sample ALL DEPENDS sample wander accesses)
