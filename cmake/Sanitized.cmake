# A build of the launcher and the aggregator alone, with the address and undefined-behaviour sanitizers. The runtime
# cannot have them, since it lays out the address space itself. So it is copied from an ordinary build, with the other
# parts that are loaded into users' programs, and the tests run that build's programs.
set(MPIGRIND_ORDINARY_BUILD ${PROJECT_SOURCE_DIR}/build CACHE PATH "A build without sanitizers, of the same sources")

add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
# As shared libraries, the two would need to come before any LD_PRELOAD, and the second would ignore log_path.
add_link_options(-fsanitize=address,undefined -static-libasan -static-libubsan)

foreach(part common suppressions aggregate launcher)
    add_subdirectory(${part})
endforeach()

# The launcher frees nothing, on purpose: see launcher/support/words.h. The aggregator is checked for leaks.
file(CONFIGURE OUTPUT no_leak_check.c CONTENT "int __lsan_is_turned_off(void) { return 1; }\n")
target_sources(mpigrind PRIVATE ${PROJECT_BINARY_DIR}/no_leak_check.c)
target_compile_options(abort-watch PRIVATE -fno-sanitize=all)
target_link_options(abort-watch PRIVATE -fno-sanitize=all)

set(ordinary_parts ${MPIGRIND_ORDINARY_BUILD}/${MPIGRIND_PARTS_SUBDIR})
add_custom_target(ordinary_parts ALL
    COMMAND ${CMAKE_COMMAND} -E make_directory ${MPIGRIND_PARTS_DIR}
    COMMAND cp -Rpf ${ordinary_parts}/runtime ${ordinary_parts}/source ${ordinary_parts}/wrappers-*.so
        ${MPIGRIND_PARTS_DIR})
