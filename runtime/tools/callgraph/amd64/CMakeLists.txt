runtime_part(call_shortcuts SOURCES shortcuts.c)
