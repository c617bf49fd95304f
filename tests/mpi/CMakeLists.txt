mpigrind_unit_test(mpi_layout SOURCES layout_test.c LIBRARIES runtime_mpi_analysis)
mpigrind_unit_test(mpi_wait_graph SOURCES wait_graph_test.c LIBRARIES runtime_mpi_analysis)

get_property(compilers GLOBAL PROPERTY mpi_compilers)
foreach(compiler ${compilers})
    cmake_path(GET compiler FILENAME name)
    add_test(NAME mpi/every_function_has_a_row/${name}
        COMMAND ${PROJECT_SOURCE_DIR}/mpi-wrappers/build-wrappers --check ${compiler})
endforeach()

foreach(class Libraries Tcp Findings Memory)
    mpigrind_python_test(mpi/${class} mpi_layer.py ${class})
endforeach()
