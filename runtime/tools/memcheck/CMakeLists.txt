runtime_part(memcheck
    SOURCES allocator_call.c commands.c custom_blocks.c describe.c entry_hook.c entry_points.c fortran_main.c
        inlined_operators.c leak_report.c leak_roots.c leak_scan.c library_cleanup.c malloc_hooks.c memcheck.c
        monitor_leaks.c monitor_memory.c operator_hooks.c operators.c other_allocators.c pins.c print_origin.c probes.c
        replacements.c report.c requests.c string_contracts.c string_hooks.c unnamed_routines.c window_guards.c
    LEAN arguments.c origin.c probe_calls.c received_origin.c retries.c unwinding.c value_flow.c)

# The header for users' programs, which the build tree has where an installation does.
foreach(header mpigrind.h ${MPIGRIND_ARCH}/mpigrind_request.h)
    get_filename_component(name ${header} NAME)
    configure_file(${header} ${PROJECT_BINARY_DIR}/include/${name} COPYONLY)
    install(FILES ${header} DESTINATION include)
endforeach()
