runtime_part(decode SOURCES decode.c decode_memo.c LIBRARIES ${ZYDIS_LIBRARY})
runtime_part(lean SOURCES lean_memory.S syscall.S)
runtime_part(emit SOURCES emit.c)
runtime_part(arch
    SOURCES abi.c emit_block.c emit_copy.c emit_profile.c
        emitter.c linkage.c processor.c quick_call.c relocation.c shortcut.c signal_context.c signal_frame.c trampolines.c
        transfer.c trap_flag.c
    LEAN lean_arch.c)
