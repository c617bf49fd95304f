foreach(workload lammps-lj gromacs-water espresso-si mpi4py-cg)
    mpigrind_python_test(workloads/${workload} same_numbers.py ${workload})
    set_tests_properties(workloads/${workload} PROPERTIES PROCESSORS 2 COST 100)
endforeach()
# This one loads whatever hwloc finds, as users' jobs do.
set_property(TEST workloads/lammps-lj APPEND PROPERTY ENVIRONMENT HWLOC_PLUGINS_BLACKLIST=)
