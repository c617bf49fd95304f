mpigrind_unit_test(file_pipe SOURCES file_pipe_test.c)

foreach(class Debugging Findings Mishaps Ranks)
    mpigrind_python_test(debugger/${class} attaching.py ${class})
    set_property(TEST debugger/${class} APPEND PROPERTY ENVIRONMENT
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher:${PROJECT_SOURCE_DIR}/tests/findings)
endforeach()
