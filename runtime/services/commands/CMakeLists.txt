runtime_part(commands SOURCES words.c)
