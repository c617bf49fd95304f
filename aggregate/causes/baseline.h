// Baselines: the causes that a project already knows. As text, each is one line with no line number, caller, rank or
// folder, so that it outlasts edits and rebuilds:
//
//     error | InvalidWrite | grid.c | fill | cells[4] = 1;
//
// Where the source was not at hand, the last field is "(line 12)" or "(offset 0x1a2b)", and is only a hint. An entry
// excuses one cause at most, so one more fault in a function is new even there.
#pragma once

#include "aggregate/causes/causes.h"

enum { ENTRY_SEVERITY, ENTRY_KIND, ENTRY_HOME, ENTRY_FUNCTION, ENTRY_SOURCE, ENTRY_FIELDS };

struct baseline_entry {
    const char *fields[ENTRY_FIELDS]; // the home is a source file, or an object that has no lines
    bool is_used;
};

// Empty when zeroed.
struct baseline {
    const char *path;
    VECTOR(struct baseline_entry) entries;
    struct interner texts;
};

// Takes a text file, a run.h5 or a run directory. Free the baseline either way.
bool baseline_load(struct baseline *baseline, const char *path, char **error);
bool baseline_read_text(struct baseline *baseline, const char *path, char **error);
// Adds an entry for each chosen cause.
void baseline_add_run(struct baseline *baseline, struct run *run);
void baseline_free(struct baseline *baseline);

// Marks the causes that it knows, and the entries that this uses up. The baseline must outlast the run.
void baseline_apply(struct baseline *baseline, struct run *run);
// The line that an entry has, or that a cause would have, in the text form.
const char *baseline_entry_text(struct interner *texts, const struct baseline_entry *entry);
struct baseline_entry baseline_entry_of(struct interner *texts, const struct cause *cause);
