runtime_part(decode SOURCES decode.c LIBRARIES ${ZYDIS_LIBRARY})
runtime_part(lean SOURCES lean_memory.S)
