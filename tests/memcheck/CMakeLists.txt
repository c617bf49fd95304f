mpigrind_unit_test(shadow SOURCES shadow_test.c stand_ins.c LIBRARIES runtime_shadow runtime_lean)
mpigrind_unit_test(heap SOURCES heap_test.c stand_ins.c LIBRARIES runtime_heap runtime_shadow runtime_lean)

function(memcheck_test script class)
    mpigrind_python_test(memcheck/${class} ${script} ${class})
    set_property(TEST memcheck/${class} APPEND PROPERTY ENVIRONMENT
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher:${PROJECT_SOURCE_DIR}/tests/findings)
endfunction()

foreach(class Leaks Limits Requests ValueOrigins)
    memcheck_test(logs.py ${class})
endforeach()
memcheck_test(exposure.py Exposure)
memcheck_test(operators.py Operators)

# The installed header must compile cleanly under the project's own warnings.
add_library(header_user OBJECT guests/value_origins.c)
target_include_directories(header_user PRIVATE ${PROJECT_BINARY_DIR}/include)
