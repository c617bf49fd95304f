// Turns the addresses in records into rows of the run. Each object is opened, and each address looked up, once a job.
#pragma once

#include "aggregate/merge/merger.h"
#include "common/formats/record.h"

// Like a code_ref, but with the job's number for the object, so it means the same in every record.
typedef uint64_t place;

// `sysroot` is as for symbolizer_set_sysroot().
struct places *places_new(struct merger *merger, const char *sysroot);
// Before any object: a record in whose folder there may be copies of replaced binaries.
void places_look_beside(struct places *places, const char *record_path);
// Before any object: an earlier result of the same run, for the names of binaries that have changed since.
struct run;
void places_borrow_names(struct places *places, const struct run *earlier);
// Before any object: where to keep the log of lookups.h, or NULL.
void places_keep_log(struct places *places, number_list *log);
// Adds the objects that were used to the run, and frees the rest.
void places_finish(struct places *places);

// The job's number for an object: by its build id, or else by its path, size and time. Never 0.
uint32_t places_object(struct places *places, const struct record_module *module);
// Object 0 stands for code in no file.
place place_make(uint32_t object, uint64_t offset);
uint32_t place_object(place where);
void places_name(struct places *places, place function, const char *name, bool overrides_symbol);
// Takes the payload of a RECORD_FRAMES, which serves if the object has no lines here. Returns false if it is damaged.
bool places_recorded_frames(struct places *places, place instruction, const struct record_frames *recorded,
                            size_t size);

// Other cores start to read what the expected functions need of objects that are new. It changes no answer.
void places_expect_function(struct places *places, place entry);
void places_prefetch(struct places *places);

// These give numbers of rows: in /functions, and in the ledgers of lines, data and MPI calls.
size_t places_function(struct places *places, place entry);
// NO_ROW if the line is unknown. Its function is known only if places_function() has seen it.
int64_t places_line(struct places *places, place instruction);
size_t places_data(struct places *places, enum data_kind kind, place where);
size_t places_mpi_call(struct places *places, place function, place site);

// Appends the frames at an instruction, innermost first.
void places_frames(struct places *places, place instruction, frame_list *stack);

// For comparing the answers of two merges: hashes of the frames at an instruction, and of the variable at an address.
int64_t places_frames_digest(struct places *places, place instruction);
int64_t places_variable_digest(struct places *places, place address);
// How often a record has brought names for an instruction whose frames had been given out.
size_t places_revisions(const struct places *places);
