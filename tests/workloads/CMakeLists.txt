foreach(workload lammps-lj gromacs-water espresso-si mpi4py-cg)
    mpigrind_python_test(workloads/${workload} same_numbers.py ${workload})
    set_tests_properties(workloads/${workload} PROPERTIES PROCESSORS 2 COST 100)
endforeach()
