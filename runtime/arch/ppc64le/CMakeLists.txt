runtime_part(lean SOURCES syscall.S LEAN lean_memory.c)
# Or its loops would become calls to itself.
set_property(SOURCE lean_memory.c APPEND PROPERTY COMPILE_OPTIONS -ffreestanding)
runtime_part(emit LEAN emit.c)
runtime_part(arch
    SOURCES abi.c emit_block.c emit_copy.c emit_profile.c
        emit_reservation.c emitter.c extended_state.S linkage.c processor.c relocation.c signal_context.c signal_frame.c
        system_calls.c trampolines.c transfer.c
    LEAN lean_arch.c)
