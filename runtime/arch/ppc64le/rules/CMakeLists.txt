runtime_part(rules
    SOURCES detours.c lower.c table.c live_registers.S
    LEAN control.c integer.c moves.c vector.c)
