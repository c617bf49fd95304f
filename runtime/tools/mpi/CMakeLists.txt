runtime_part(mpi_analysis SOURCES layout.c wait_graph.c)
runtime_part(mpi SOURCES blocked.c buffers.c callbacks.c calls.c collectives.c deadlock.c handles.c libraries.c
    mpi_tool.c notes.c operation.c packing.c pending.c requests.c spawn.c traffic.c windows.c wrappers.c)
