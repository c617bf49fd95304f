pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_library(unit_main STATIC unit/main.c)
target_link_libraries(unit_main PUBLIC PkgConfig::CHECK)

# mpigrind_unit_test(NAME SOURCES file... [LIBRARIES target...]): a Check program that defines test_suite().
function(mpigrind_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 unit "" "" "SOURCES;LIBRARIES")
    add_executable(test_${name} ${unit_SOURCES})
    target_link_libraries(test_${name} PRIVATE unit_main ${unit_LIBRARIES} common)
    add_test(NAME unit/${name} COMMAND test_${name})
    set_tests_properties(unit/${name} PROPERTIES TIMEOUT 120)
endfunction()

# Tests are filed by the part that they test, a folder each.
file(GLOB part_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part_list ${part_lists})
    get_filename_component(part ${part_list} DIRECTORY)
    add_subdirectory(${part})
endforeach()
