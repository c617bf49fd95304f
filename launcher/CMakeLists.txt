pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.5)

add_library(launcher STATIC child.c command_line.c files.c finish.c help.c job.c message.c mpiexec.c mpiexec_options.c
    orted.c placement.c preflight.c program.c progress.c rank.c record_ends.c run_directory.c survivor.c topology.c
    unchecked.c words.c)
target_compile_definitions(launcher PRIVATE MPIGRIND_PARTS_SUBDIR="${MPIGRIND_PARTS_SUBDIR}")
target_link_libraries(launcher PUBLIC common suppressions PkgConfig::HWLOC)

add_executable(mpigrind main.c doctor.c gdb.c live.c live_request.c)
target_link_libraries(mpigrind PRIVATE launcher symbolizer)
set_target_properties(mpigrind PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MPIGRIND_BIN_DIR})

add_executable(results results.c)
target_link_libraries(results PRIVATE aggregate launcher)
set_target_properties(results PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MPIGRIND_PARTS_DIR})
add_dependencies(mpigrind results)

add_library(abort-watch MODULE abort_watch.c)
target_link_libraries(abort-watch PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(abort-watch PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${MPIGRIND_PARTS_DIR})
add_dependencies(mpigrind abort-watch)
