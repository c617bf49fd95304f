# Whole jobs of a cross build, under emulation.
if(NOT CMAKE_CROSSCOMPILING)
    return()
endif()

function(emulated_test name)
    mpigrind_python_test(emulated/${name} ${ARGN})
    set_tests_properties(emulated/${name} PROPERTIES LABELS "" TIMEOUT 1800 COST 100)
    set_property(TEST emulated/${name} APPEND PROPERTY ENVIRONMENT
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher:${PROJECT_SOURCE_DIR}/tests/findings:${PROJECT_SOURCE_DIR}/tests/testbeds)
endfunction()

foreach(class Launching Live CallGraph RealKernel.test_one_process RealKernel.test_mpi_job)
    emulated_test(${class} jobs.py ${class})
endforeach()
foreach(folder_and_ranks "mpi-bugs;2" "mpi-quiet;2" "mpi-quiet;3")
    list(JOIN folder_and_ranks - name)
    emulated_test(joined-${name} joined_cases.py ${folder_and_ranks})
endforeach()
emulated_test(lammps-lj ../workloads/same_numbers.py lammps-lj ${PROJECT_BINARY_DIR} memcheck)
emulated_test(lammps-lj/other-tools ../workloads/same_numbers.py lammps-lj ${PROJECT_BINARY_DIR} none callgrind cachegrind)
set_tests_properties(emulated/RealKernel.test_mpi_job emulated/lammps-lj/other-tools PROPERTIES LABELS long)
