runtime_part(descriptors SOURCES calls.c tracking.c)
