// Polynomials with integer factors, in symbols that stand for values which only the running program has.
//
// An operation of 32 bits is taken not to overflow. So it has the same form as one of 64, in the narrow twins of its
// symbols, which stand for their low 32 bits with the sign extended.
#pragma once

#include "common/base.h"

enum { MOST_TERMS = 6, HIGHEST_DEGREE = 3 };

// A symbol is an even number above 0, and its narrow twin is 1 more.
typedef uint32_t symbol_id;
enum { NARROW = 1 };

struct term {
    int64_t factor;
    symbol_id symbols[HIGHEST_DEGREE]; // in descending order, and then 0
};

// All zero is unknown, and so is the result of any operation on that, or one that does not fit.
struct form {
    bool is_known;
    unsigned count;
    int64_t constant;
    struct term terms[MOST_TERMS];
};

static inline struct form form_constant(int64_t constant)
{
    return (struct form){.is_known = true, .constant = constant};
}

static inline struct form form_symbol(symbol_id symbol)
{
    return (struct form){.is_known = true, .count = 1, .terms = {{1, {symbol}}}};
}

static inline bool form_is_constant(const struct form *form)
{
    return form->is_known && !form->count;
}

// The symbol, if the term is nothing but that; or 0.
static inline symbol_id term_lone_symbol(const struct term *term)
{
    return term->factor == 1 && !term->symbols[1] ? term->symbols[0] : 0;
}

// The symbol, if the form is that plus a constant; or 0.
static inline symbol_id form_lone_symbol(const struct form *form)
{
    return form->is_known && form->count == 1 ? term_lone_symbol(&form->terms[0]) : 0;
}

// `name` runs over the symbols of all the terms. `break` leaves only the current term.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FOR_EACH_SYMBOL(name, form)                                                                                    \
    for (unsigned term_ = 0; term_ < (form)->count; term_++)                                                           \
        for (symbol_id degree_ = 0, name; degree_ < HIGHEST_DEGREE && (name = (form)->terms[term_].symbols[degree_]);  \
             degree_++)
// NOLINTEND(bugprone-macro-parentheses)

// Adds `other` times the factor.
void form_add(struct form *form, const struct form *other, int64_t factor);
void form_add_term(struct form *form, struct term term);
struct form form_multiply(const struct form *a, const struct form *b);
struct form form_narrow(const struct form *form);
// `replace` is given no narrow twin.
struct form form_substitute(const struct form *form, struct form (*replace)(void *context, symbol_id symbol),
                            void *context);

bool form_has_term(const struct form *form, const struct term *term);
// Whether the first has every term of the second, whatever their constants.
bool form_includes(const struct form *form, const struct form *part);
bool forms_have_same_terms(const struct form *a, const struct form *b);
