// Suppression files in Valgrind's format: reading them, matching a finding, and writing the entry that would match
// one. Nothing here takes a lock.
#pragma once

#include <stdio.h>

#include "common/base.h"
#include "common/formats/finding_kind.h"

// In lib/mpigrind.
#define DEFAULT_SUPPRESSIONS "default.supp"

enum location_kind { LOCATION_FUNCTION, LOCATION_OBJECT, LOCATION_SOURCE, LOCATION_ANY_FRAMES };

struct suppression_location {
    enum location_kind kind;
    char *pattern; // with the wildcards * and ?; NULL for LOCATION_ANY_FRAMES
    unsigned line; // of LOCATION_SOURCE; 0 for any
};

struct suppression {
    char *name, *file;
    unsigned line;         // of its name
    uint64_t kinds;        // a bit for each enum finding_kind
    unsigned access_size;  // 0 for any
    char *parameter;       // NULL for any
    char *detail, *loaded; // patterns for the finding's detail, and for some object of the process; NULL for any
    VECTOR(struct suppression_location) locations;
    uint64_t uses, leaked_bytes, leaked_blocks; // for the caller to count
};

// Empty when zeroed.
struct suppressions {
    VECTOR(struct suppression) entries;
    VECTOR(char *) warnings; // a line for each entry that was skipped because its type is unknown
};

// A member that is not known is NULL or 0.
struct suppression_frame {
    const char *symbol, *function; // mangled and demangled
    const char *object, *file;
    unsigned line;
};

// A finding as suppressions see it.
struct suppression_subject {
    enum finding_kind kind;
    unsigned access_size;
    const char *parameter;                  // "write(buf)", or NULL
    const struct suppression_frame *frames; // innermost first, inlined ones included
    size_t frame_count;
    const char *detail; // "Address 0x8 is ...", or NULL
    // The path of the process's object number `index`, from 0, or NULL past the last. The member may be NULL.
    const char *(*object_path)(size_t index);
};

// Adds a file's entries, less those of other tools or unknown types. Returns NULL, or a line that names the file, the
// line and the fault, which the caller frees; the entries above the fault are kept.
char *suppressions_load(struct suppressions *set, const char *path);
void suppressions_clear(struct suppressions *set);

// Whether any entry is for that kind. If none is, a finding's frames need no names.
bool suppressions_may_match(const struct suppressions *set, enum finding_kind kind);
// The first entry that matches, or NULL. Valid until the set changes.
struct suppression *suppressions_match(const struct suppressions *set, const struct suppression_subject *subject);

#define SUPPRESSION_BLANK_NAME "insert_a_suppression_name_here"

// The parts of the entry that matches just this subject.
struct suppression_heading {
    char type[48];   // "Memcheck:Addr4"
    char extra[160]; // the line under it, or ""
};
struct suppression_heading suppression_heading(const struct suppression_subject *subject);
// That entry, braces included.
void suppression_print(FILE *stream, const struct suppression_subject *subject);
