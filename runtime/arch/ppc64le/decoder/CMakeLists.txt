runtime_part(decode
    SOURCES decode.c operands.c opcodes_fixed_point.c opcodes_floating_point.c opcodes_storage.c opcodes_vmx.c
        opcodes_vsx.c)
