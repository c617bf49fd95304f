mpigrind_python_test(translator/processes processes.py)

if(MPIGRIND_ARCH STREQUAL amd64)
    add_executable(random_code random_code.c)
    target_link_libraries(random_code PRIVATE ${ZYDIS_LIBRARY})
    mpigrind_python_test(translator/random_code random_code.py $<TARGET_FILE:random_code>)

    mpigrind_unit_test(emit SOURCES emit_test.c LIBRARIES runtime_emit ${ZYDIS_LIBRARY})
    mpigrind_unit_test(decode SOURCES decode_test.c LIBRARIES runtime_decode)
endif()
mpigrind_unit_test(space SOURCES space_test.c ${PROJECT_SOURCE_DIR}/runtime/core/space.c LIBRARIES runtime_settings)
mpigrind_unit_test(containers SOURCES containers_test.c)
