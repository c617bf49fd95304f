foreach(class OneProcess Failures)
    mpigrind_python_test(control/${class} checkpoints.py ${class})
    set_property(TEST control/${class} APPEND PROPERTY ENVIRONMENT
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher:${PROJECT_SOURCE_DIR}/tests/findings)
endforeach()
