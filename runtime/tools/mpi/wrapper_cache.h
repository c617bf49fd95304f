// Builds wrappers for an MPI library on first use, and keeps them for the user's later runs. Host context.
#pragma once

// The path of wrappers for the library at that path. Building them takes seconds. Returns NULL, with the reason in
// `problem`, if they cannot be built. The caller frees both.
char *wrapper_cache_get(const char *library, char **problem);
