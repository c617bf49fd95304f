runtime_part(gdb_packet SOURCES packet.c)
runtime_part(debugger
    SOURCES answers.c breakpoints.c connection.c documents.c files.c guest_calls.c holding.c memory.c monitor.c
        registers.c running.c)
