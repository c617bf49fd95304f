// Type signatures: the sequence of basic types in a datatype, which is what MPI matches a message by. It takes no lock.
//
// A signature is a tree of repetitions, so it does not grow with the data. Ranks compare digests. A digest holds a
// polynomial hash of the sequence, which composes over repetition in logarithmic time: 6 ints have the same hash
// whether they were made as 2 triples or as 3 pairs.
#pragma once

#include "common/base.h"
#include "runtime/services/variables/value_class.h"

struct signature;

// Each returns one reference. A basic type whose name is not known matches anything, as MPI_BYTE does.
struct signature *signature_of_basic(const char *name, uint64_t size);
struct signature *signature_new(void);
// Only before the signature is used.
void signature_append(struct signature *signature, uint64_t count, struct signature *inner);
// Both allow NULL.
struct signature *signature_retain(struct signature *signature);
void signature_release(struct signature *signature);

// The basic value that holds a byte of an element's data, and how far into the value that byte lies.
struct basic_value {
    const char *type; // NULL if the signature itself is basic
    uint32_t size, offset;
    enum value_class class;
};
struct basic_value signature_value_at(const struct signature *signature, uint64_t position);

// The basic type that a signature repeats. Its class is VALUE_OTHER if there are several, or it holds mere bytes.
struct number_type {
    const char *name;
    enum value_class class;
    uint64_t size;
    bool is_unsigned;
};
struct number_type signature_number_type(const struct signature *signature);

enum { DIGEST_RUNS = 3 };

// The beginning of an element, for people to read.
struct outline {
    uint32_t counts[DIGEST_RUNS];
    uint8_t types[DIGEST_RUNS], sizes[DIGEST_RUNS];
    uint8_t run_count;
    bool is_cut : 1; // more follows
    bool is_uniform : 1, is_untyped : 1;
};

// It means the same in every rank.
struct digest {
    uint64_t bytes;
    uint64_t hashes[2]; // without and with signs; left out if the outline is uniform
    uint32_t element_count;
    struct outline outline;
};

// Of the first `bytes` of as many elements as that takes.
struct digest signature_digest(const struct signature *signature, uint64_t bytes);

enum likeness { LIKENESS_SAME, LIKENESS_SIGNS_DIFFER, LIKENESS_NONE };

// Untyped data is the same as any other of its size, and so are types that differ only in name.
enum likeness digests_compare(const struct digest *a, const struct digest *b);
// Whether a message is a prefix of the `room` bytes of a receive with that signature.
enum likeness digest_fits(const struct digest *message, const struct signature *receive, uint64_t room);

// Such as "4 x MPI_INT" or "2 x {1 MPI_DOUBLE, 3 MPI_INT}". It is a value, so that it needs no buffer.
struct digest_text {
    char text[200];
};
struct digest_text digest_text(const struct digest *digest);
