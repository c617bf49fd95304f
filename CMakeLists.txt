cmake_minimum_required(VERSION 3.21)
project(mpigrind VERSION 0.1.0 LANGUAGES C ASM)

include(cmake/Conventions.cmake)
include(CTest)

foreach(part common suppressions aggregate launcher runtime mpi-wrappers examples)
    add_subdirectory(${part})
endforeach()
include(cmake/Install.cmake)

# Everything but the tests.
add_custom_target(product)
add_dependencies(product mpigrind runtime mpi_wrappers man_page examples)

if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
