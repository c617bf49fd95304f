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
    set_tests_properties(unit/${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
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

set(build_of_programs ${PROJECT_BINARY_DIR})
if(MPIGRIND_SANITIZED)
    set(build_of_programs ${MPIGRIND_ORDINARY_BUILD})
endif()
# tests/harness/settings.py reads these.
set(MPIGRIND_TEST_ENVIRONMENT MPIGRIND=${MPIGRIND_TESTED} MPIGRIND_BUILD=${build_of_programs})
set(kind_of_build ${MPIGRIND_ARCH})
set(python_test_seconds 600)
if(CMAKE_CROSSCOMPILING)
    list(APPEND MPIGRIND_TEST_ENVIRONMENT MPIGRIND_TEST_EMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}
        MPIGRIND_TEST_OBJDUMP=${CMAKE_OBJDUMP} MPIGRIND_TEST_SYSROOT=${CMAKE_SYSROOT})
    set(kind_of_build cross)
    set(python_test_seconds 1800)
endif()

# Debian's python3-* packages are for the system's Python, which need not be the first on PATH.
find_program(MPIGRIND_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

configure_file(harness/discovery.cmake.in discovery.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/discovery.cmake)

# Tests are filed by the part that they test, a folder each. A folder needs a CMakeLists.txt only to build something.
file(GLOB part_lists CONFIGURE_DEPENDS */CMakeLists.txt)
if(MPIGRIND_SANITIZED)
    list(FILTER part_lists INCLUDE REGEX "/(launcher|suppressions)/CMakeLists.txt$")
endif()
foreach(part_list ${part_lists})
    cmake_path(GET part_list PARENT_PATH part)
    add_subdirectory(${part})
endforeach()

# A NAME_test.c that its folder's list does not name is a unit test that needs only common/.
file(GLOB unit_sources CONFIGURE_DEPENDS */*_test.c)
foreach(source ${unit_sources})
    cmake_path(GET source PARENT_PATH part)
    cmake_path(GET source FILENAME file)
    set(mentions "")
    if(EXISTS ${part}/CMakeLists.txt)
        file(STRINGS ${part}/CMakeLists.txt mentions REGEX " ${file}")
    endif()
    if(NOT mentions)
        string(REGEX REPLACE "_test.c$" "" name ${file})
        mpigrind_unit_test(${name} SOURCES ${source})
    endif()
endforeach()
