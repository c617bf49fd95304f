foreach(test checkpoints/OneProcess checkpoints/Failures live/Live live/Server)
    cmake_path(GET test PARENT_PATH file)
    cmake_path(GET test FILENAME class)
    mpigrind_python_test(control/${class} ${file}.py ${class})
    set_property(TEST control/${class} APPEND PROPERTY ENVIRONMENT
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher:${PROJECT_SOURCE_DIR}/tests/findings)
endforeach()
