# A test for each case. Transparent ones run under every tool, and MPI ones under MPICH too. A cross build runs them
# under emulation, and labels the slowest `long`.
find_program(MPICH_COMPILER mpicc.mpich)
set(runner ${MPIGRIND_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run)
set(two_tools --with=--tool=memcheck --with=--tool=none)
set(other_tools --with=--tool=callgrind --with=--tool=cachegrind)

function(add_case name)
    add_test(NAME ${name} COMMAND ${runner} ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800 SKIP_RETURN_CODE 77 ENVIRONMENT "${MPIGRIND_TEST_ENVIRONMENT}")
endfunction()

file(GLOB_RECURSE every_source CONFIGURE_DEPENDS *.c *.cpp *.f90 *.f)
execute_process(COMMAND ${runner} --list=${MPIGRIND_ARCH} ${every_source} OUTPUT_VARIABLE sources
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" sources "${sources}")

function(add_native_case name source is_transparent uses_mpi)
    if(is_transparent)
        set(options ${two_tools} ${other_tools})
    endif()
    add_case(${name} ${options} ${source})
    if(uses_mpi)
        add_case(${name}/mpich --mpi=mpich ${source})
        # MPICH's ranks spin while they wait, so they need the cores to themselves.
        set_tests_properties(${name}/mpich PROPERTIES PROCESSORS 2)
        if(NOT MPICH_COMPILER)
            set_tests_properties(${name}/mpich PROPERTIES DISABLED ON)
        endif()
    endif()
endfunction()

# tests/emulated runs most MPI cases in less time, but not these kinds.
set(quick_mpi_cases cases/mpi-bugs/fortran_callbacks cases/mpi-bugs/deadlock_recv_recv cases/profile/imbalance)
function(add_emulated_case name source is_transparent uses_mpi)
    if(is_transparent)
        add_case(${name} ${two_tools} ${source})
        add_case(${name}/other-tools ${other_tools} ${source})
        set_tests_properties(${name}/other-tools PROPERTIES LABELS long)
    else()
        add_case(${name} ${source})
    endif()
    if(uses_mpi AND NOT name IN_LIST quick_mpi_cases)
        set_tests_properties(${name} PROPERTIES LABELS long)
    endif()
endfunction()

if(CMAKE_CROSSCOMPILING)
    list(APPEND runner --ppc64le=${PROJECT_BINARY_DIR})
endif()
foreach(source ${sources})
    string(REGEX REPLACE "^.*/(cases/.*)\\.[^.]*$" "\\1" name ${source})
    string(REGEX MATCH "^cases/transparent/" is_transparent ${name})
    file(STRINGS ${source} uses_mpi REGEX "^(//|!) build: mpi" LIMIT_COUNT 1)
    file(STRINGS ${source} needs_kernel REGEX "^(//|!) needs:.* kernel" LIMIT_COUNT 1)
    if(NOT CMAKE_CROSSCOMPILING)
        add_native_case(${name} ${source} "${is_transparent}" "${uses_mpi}")
    elseif(NOT needs_kernel)
        add_emulated_case(${name} ${source} "${is_transparent}" "${uses_mpi}")
    endif()
    if(needs_kernel OR name MATCHES "/(sig_|signal_|page_|wild_pointers)")
        list(APPEND kernel_cases ${source})
    endif()
endforeach()

# Each of these options has slow paths of its own.
if(MPIGRIND_ARCH STREQUAL amd64)
    add_case(cases/bugs/amd64/no_thread_pointer/options --with=--cache-sim=yes --with=--track-origins=yes
        --with=--instr-atstart=no --with=--max-contexts=5 ${CMAKE_CURRENT_SOURCE_DIR}/bugs/amd64/no_thread_pointer.c)
    # The cache simulator's probes borrow registers and flags, and call C in whatever modes the program has set.
    set(probed transparent/amd64/processor_modes.c transparent/amd64/gs_prefix.c transparent/amd64/state_across_transfers.c
        bugs/uninit_reordered_conditions.c)
    list(TRANSFORM probed PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    add_case(cases/cache_probes --with=--cache-sim=yes ${probed})
endif()

# These share one boot.
if(CMAKE_CROSSCOMPILING)
    add_case(cases/real-kernel --kernel --cpu=power9 ${kernel_cases})
    list(FILTER kernel_cases INCLUDE REGEX /cases/transparent/)
    add_case(cases/real-kernel/other-tools --kernel --cpu=power8 --with=--tool=none ${other_tools} ${kernel_cases})
    set_tests_properties(cases/real-kernel PROPERTIES COST 200)
    set_tests_properties(cases/real-kernel/other-tools PROPERTIES COST 200 TIMEOUT 3600 LABELS long)
endif()
