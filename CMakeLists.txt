cmake_minimum_required(VERSION 3.21)
project(mpigrind VERSION 0.1.0 LANGUAGES C ASM)

include(cmake/Conventions.cmake)
include(CTest)

foreach(part common suppressions aggregate launcher runtime mpi-wrappers examples)
    add_subdirectory(${part})
endforeach()
include(cmake/Install.cmake)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
