runtime_part(mpi_analysis SOURCES layout.c layout_overlap.c deadlock/ledger.c deadlock/statement.c deadlock/wait_graph.c
    deadlock/wording.c)
runtime_part(mpi SOURCES buffers.c callbacks.c calls.c collectives.c handles.c libraries.c mpi_tool.c mailbox.c
    operation.c packing.c pending.c requests.c spawn.c traffic.c windows.c wrappers.c deadlock/blocked.c
    deadlock/chair.c deadlock/counting.c deadlock/stillness.c deadlock/watchdog.c misuse/arguments.c
    misuse/constructors.c misuse/epochs.c misuse/fatal.c misuse/lifecycle.c misuse/misuse.c misuse/undefined.c
    wrapper_cache.c
    LEAN misuse/entry.c)
