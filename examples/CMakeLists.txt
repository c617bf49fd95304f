add_custom_target(examples)

# Debian installs several MPIs side by side. The examples use Open MPI where it is there.
find_program(MPI_C_COMPILER NAMES mpicc.openmpi mpicc)
find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
    return()
endif()

foreach(example front heat ring)
    add_executable(${example} ${example}.c)
    # Without inlining, each step of the solver has its own row in the profile.
    target_compile_options(${example} PRIVATE -g -O1 -fno-inline)
    target_link_libraries(${example} PRIVATE MPI::MPI_C m)
    add_dependencies(examples ${example})
endforeach()
