add_library(suppressions STATIC parse.c match.c generate.c)
target_link_libraries(suppressions PUBLIC common)
configure_file(default.supp ${MPIGRIND_PARTS_DIR}/default.supp COPYONLY)
