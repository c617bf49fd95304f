runtime_part(rules
    SOURCES lookahead.c lower.c table.c live_registers.S
    LEAN control.c integer.c moves.c vector.c)
