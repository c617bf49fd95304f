mpigrind_unit_test(mpi_layout SOURCES layout_test.c LIBRARIES runtime_mpi_analysis)
mpigrind_unit_test(mpi_signature SOURCES signature_test.c LIBRARIES runtime_mpi_analysis)
mpigrind_unit_test(mpi_pairing SOURCES pairing_test.c LIBRARIES runtime_mpi_analysis)
mpigrind_unit_test(mpi_wait_graph SOURCES wait_graph_test.c LIBRARIES runtime_mpi_analysis)
mpigrind_unit_test(mpi_deadlock_model SOURCES deadlock_model_test.c LIBRARIES runtime_mpi_analysis)

get_property(compilers GLOBAL PROPERTY mpi_compilers)
foreach(compiler ${compilers})
    cmake_path(GET compiler FILENAME name)
    add_test(NAME mpi/every_function_has_a_row/${name}
        COMMAND ${PROJECT_SOURCE_DIR}/mpi-wrappers/build-wrappers --check ${compiler})
endforeach()

find_program(compiler_openmpi mpicc.openmpi)
if(compiler_openmpi)
    add_custom_command(OUTPUT stalls DEPENDS stalls.c
        COMMAND ${compiler_openmpi} -g -Wall -Wextra -Werror -pthread -rdynamic ${CMAKE_CURRENT_SOURCE_DIR}/stalls.c -o stalls)
    add_custom_target(mpi_stalls ALL DEPENDS stalls)
endif()
