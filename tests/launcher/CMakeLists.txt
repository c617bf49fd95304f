mpigrind_unit_test(options SOURCES options_test.c)
mpigrind_unit_test(run_directory SOURCES run_directory_test.c LIBRARIES launcher)

foreach(mpi openmpi mpich)
    find_program(compiler_${mpi} mpicc.${mpi})
    if(compiler_${mpi})
        add_custom_command(OUTPUT job.${mpi} DEPENDS job.c
            COMMAND ${compiler_${mpi}} -g -Wall -Wextra -Werror ${CMAKE_CURRENT_SOURCE_DIR}/job.c -o job.${mpi})
        add_custom_target(launcher_job_${mpi} ALL DEPENDS job.${mpi})
    endif()
endforeach()

# FILE/CLASS names a class of tests in FILE.py.
foreach(test refusals/Refusals refusals/Manual launching/MainJob launching/OneProcess launching/OpenMpi launching/Mpich
        endings/OpenMpi endings/Mpich clusters/Slurm clusters/TwoHosts install/Install install/Doctor
        verdict/Matrix verdict/Losses verdict/NoLoss nesting/Below nesting/Numbering)
    cmake_path(GET test PARENT_PATH file)
    cmake_path(GET test FILENAME class)
    mpigrind_python_test(launcher/${test} ${file}.py ${class})
    set_tests_properties(launcher/${test} PROPERTIES COST 50)
endforeach()
