runtime_part(memcheck
    SOURCES commands.c custom_blocks.c describe.c inlined_operators.c leak_report.c leak_roots.c leak_scan.c malloc_hooks.c
        memcheck.c monitor_leaks.c monitor_memory.c operators.c pins.c print_origin.c probes.c replacements.c report.c
        requests.c string_contracts.c string_hooks.c unnamed_routines.c
    LEAN arguments.c origin.c probe_calls.c retries.c unwinding.c value_flow.c)

# The header for users' programs, which the build tree has where an installation does.
foreach(header mpigrind.h ${MPIGRIND_ARCH}/mpigrind_request.h)
    get_filename_component(name ${header} NAME)
    configure_file(${header} ${PROJECT_BINARY_DIR}/include/${name} COPYONLY)
    install(FILES ${header} DESTINATION include)
endforeach()
