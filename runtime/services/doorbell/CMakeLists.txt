runtime_part(doorbell SOURCES doorbell.c)
