cmake_minimum_required(VERSION 3.21)
project(mpigrind VERSION 0.1.0 LANGUAGES C ASM)

include(cmake/Conventions.cmake)
include(CTest)

option(MPIGRIND_SANITIZED "Build only the launcher and the aggregator, with sanitizers" OFF)
if(MPIGRIND_SANITIZED)
    include(cmake/Sanitized.cmake)
else()
    foreach(part common suppressions aggregate launcher runtime mpi-wrappers examples)
        add_subdirectory(${part})
    endforeach()
    include(cmake/Install.cmake)

    # Everything but the tests.
    add_custom_target(product)
    add_dependencies(product mpigrind runtime mpi_wrappers man_page examples)
endif()

if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
