mpigrind_unit_test(run_directory SOURCES run_directory_test.c LIBRARIES launcher)

foreach(mpi openmpi mpich)
    find_program(compiler_${mpi} mpicc.${mpi})
    if(compiler_${mpi})
        add_custom_command(OUTPUT job.${mpi} DEPENDS job.c
            COMMAND ${compiler_${mpi}} -g -Wall -Wextra -Werror ${CMAKE_CURRENT_SOURCE_DIR}/job.c -o job.${mpi})
        add_custom_target(launcher_job_${mpi} ALL DEPENDS job.${mpi})
    endif()
endforeach()
