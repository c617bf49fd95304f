pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)

file(GLOB sources CONFIGURE_DEPENDS command_line/*.c job/*.c rank/*.c site/*.c support/*.c)
add_library(launcher STATIC ${sources})
target_compile_definitions(launcher PRIVATE MPIGRIND_PARTS_SUBDIR="${MPIGRIND_PARTS_SUBDIR}")
target_link_libraries(launcher PUBLIC common suppressions symbolizer PkgConfig::HWLOC)

file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
add_executable(mpigrind main.c ${commands})
target_link_libraries(mpigrind PRIVATE launcher symbolizer)
set_target_properties(mpigrind PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MPIGRIND_BIN_DIR})

add_executable(results results/results.c)
target_link_libraries(results PRIVATE aggregate launcher)
set_target_properties(results PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MPIGRIND_PARTS_DIR})
add_dependencies(mpigrind results)

add_library(abort-watch MODULE abort_watch/abort_watch.c)
target_sources(abort-watch PRIVATE ../common/formats/record_file.c)
target_link_libraries(abort-watch PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(abort-watch PRIVATE ${ZLIB_INCLUDE_DIRS})
set_target_properties(abort-watch PROPERTIES C_VISIBILITY_PRESET hidden)
set_target_properties(abort-watch PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${MPIGRIND_PARTS_DIR})
add_dependencies(mpigrind abort-watch)
