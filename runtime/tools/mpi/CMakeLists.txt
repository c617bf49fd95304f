runtime_part(mpi_analysis SOURCES layout.c layout_overlap.c signature.c deadlock/ledger.c deadlock/statement.c
    deadlock/wait_graph.c deadlock/wording.c exchange/pairing.c exchange/runs.c)
runtime_part(mpi SOURCES buffers.c callbacks.c calls.c collectives.c comms.c declared.c declared_types.c handles.c
    libraries.c mpi_tool.c operation.c own_block.c packing.c pending.c requests.c spawn.c stopwatch.c traffic.c
    wrapper_cache.c wrapper_requests.c wrappers.c
    channel/channel.c channel/mailbox.c channel/packets.c channel/sites.c
    deadlock/blocked.c deadlock/chair.c deadlock/counting.c deadlock/stillness.c deadlock/watchdog.c
    exchange/agreement.c exchange/channel_requests.c exchange/exchange.c exchange/far_sum.c exchange/parcels.c
    exchange/payload.c
    exchange/receives.c exchange/replies.c exchange/sends.c exchange/trust.c
    misuse/arguments.c misuse/attached_buffer.c misuse/constructors.c misuse/epochs.c misuse/fatal.c
    misuse/freed_handles.c misuse/lifecycle.c misuse/misuse.c misuse/results.c misuse/scope.c misuse/undefined.c
    waits/clock.c waits/collective_clocks.c waits/leading_functions.c waits/samples.c waits/timeline.c
    windows/nocheck.c windows/nostore.c windows/peer_shadow.c windows/remote_access.c windows/shared.c
    windows/targets.c windows/windows.c
    LEAN misuse/entry.c)

# A small message passes through a hundred short functions of these files, so they are inlined across files.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(inlining -flto -O3 --param=max-inline-insns-auto=100 --param=inline-unit-growth=200)
    target_compile_options(runtime_mpi PRIVATE ${inlining})
    target_compile_options(runtime_mpi_analysis PRIVATE ${inlining})
    target_link_options(runtime_mpi_analysis INTERFACE -flto=auto)
endif()
