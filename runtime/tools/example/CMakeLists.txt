runtime_part(example LEAN example.c)
