runtime_part(debugger_registers SOURCES registers.c)
