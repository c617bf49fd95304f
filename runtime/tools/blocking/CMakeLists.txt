runtime_part(blocking SOURCES blocking.c)
