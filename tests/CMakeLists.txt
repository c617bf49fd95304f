pkg_check_modules(CHECK IMPORTED_TARGET check)
find_path(VALGRIND_HEADERS valgrind/memcheck.h)
if(NOT CHECK_FOUND OR NOT VALGRIND_HEADERS)
    message(STATUS "The tests are left out: they need Check and Valgrind's headers, which scripts/test installs")
    return()
endif()

add_library(unit_main STATIC unit/main.c)
target_link_libraries(unit_main PUBLIC PkgConfig::CHECK)

# mpigrind_unit_test(NAME SOURCES file... [LIBRARIES target...]): a Check program that defines test_suite().
function(mpigrind_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 unit "" "" "SOURCES;LIBRARIES")
    add_executable(test_${name} ${unit_SOURCES})
    target_link_libraries(test_${name} PRIVATE unit_main ${unit_LIBRARIES} common)
    add_test(NAME unit/${name} COMMAND test_${name})
    set_tests_properties(unit/${name} PROPERTIES TIMEOUT 120)
    if(CMAKE_CROSSCOMPILING)
        set_tests_properties(unit/${name} PROPERTIES TIMEOUT 900 ENVIRONMENT CK_TIMEOUT_MULTIPLIER=20)
    endif()
endfunction()

# A cross build's runtime is started by the mpigrind that was built for this machine.
set(MPIGRIND_TESTED ${MPIGRIND_BIN_DIR}/mpigrind)
if(CMAKE_CROSSCOMPILING)
    set(MPIGRIND_NATIVE_BUILD ${PROJECT_SOURCE_DIR}/build CACHE PATH "A build for this machine")
    set(MPIGRIND_TESTED ${MPIGRIND_NATIVE_BUILD}/bin/mpigrind)
endif()

# For tests that start ranks. They run side by side, so no rank is bound to a core, and waiting ones yield.
# Looking for OpenCL devices would load LLVM into every rank, and treble the time of a small job.
set(MPIGRIND_TEST_ENVIRONMENT MPIGRIND=${MPIGRIND_TESTED} PYTHONDONTWRITEBYTECODE=1
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 HWLOC_PLUGINS_BLACKLIST=hwloc_opencl)

# Debian's python3-* packages are for the system's Python, which need not be the first on PATH.
find_program(MPIGRIND_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

# mpigrind_python_test(NAME SCRIPT ARGUMENT...): a script that exits 77 when it has to be skipped. A cross
# build runs it only if its label is cleared, because most scripts compile and run programs for this machine.
function(mpigrind_python_test name script)
    add_test(NAME ${name} COMMAND ${MPIGRIND_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 LABELS native
        ENVIRONMENT "${MPIGRIND_TEST_ENVIRONMENT};MPIGRIND_BUILD=${PROJECT_BINARY_DIR}")
endfunction()

# Tests are filed by the part that they test, a folder each.
file(GLOB part_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part_list ${part_lists})
    get_filename_component(part ${part_list} DIRECTORY)
    add_subdirectory(${part})
endforeach()
