# find_package(mpigrind) gives one function, which adds a test that fails if the program does or if it has an error:
#
#   mpigrind_add_test(NAME name [RANKS n] [BASELINE file] [OPTIONS option...] COMMAND program-or-target [argument...])
#
# Causes that the baseline knows do not fail it. A relative path starts at the current source folder.
# Its results are in mpigrind/<name> of the current build folder, and replace those of the test's last run.
get_filename_component(MPIGRIND_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/mpigrind" ABSOLUTE)
set(MPIGRIND_EXECUTABLE "${MPIGRIND_EXECUTABLE}" CACHE INTERNAL "The mpigrind command")

function(mpigrind_add_test)
    cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;RANKS;BASELINE" "OPTIONS;COMMAND")
    if(NOT test_NAME OR NOT test_COMMAND OR test_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR
            "usage: mpigrind_add_test(NAME name [RANKS n] [BASELINE file] [OPTIONS ...] COMMAND program ...)")
    endif()
    list(POP_FRONT test_COMMAND program)
    if(TARGET "${program}")
        set(program "$<TARGET_FILE:${program}>")
    endif()
    if(test_BASELINE)
        get_filename_component(baseline "${test_BASELINE}" ABSOLUTE)
        list(APPEND test_OPTIONS "--baseline=${baseline}")
    endif()
    if(test_RANKS)
        list(APPEND test_OPTIONS -np ${test_RANKS})
    endif()
    string(REGEX REPLACE "[^A-Za-z0-9_-]" "_" folder "${test_NAME}")
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/mpigrind/${folder}")
    add_test(NAME "${test_NAME}" COMMAND sh -c "rm -rf \"$0\" && exec \"$@\"" "${folder}"
        "${MPIGRIND_EXECUTABLE}" "--out-dir=${folder}" ${test_OPTIONS} -- "${program}" ${test_COMMAND})
    if(test_RANKS)
        set_tests_properties("${test_NAME}" PROPERTIES PROCESSORS ${test_RANKS})
    endif()
endfunction()
