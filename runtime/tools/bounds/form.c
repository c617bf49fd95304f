// Arithmetic on polynomials, modulo 2^64. See form.h.
#include "runtime/tools/bounds/form.h"

#include <string.h>

static const struct form unknown;

static int64_t multiply_add(int64_t sum, int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)sum + (uint64_t)a * (uint64_t)b);
}

static bool have_same_symbols(const struct term *a, const struct term *b)
{
    return memcmp(a->symbols, b->symbols, sizeof a->symbols) == 0;
}

void form_add_term(struct form *form, struct term term)
{
    if (!form->is_known || !term.factor)
        return;
    unsigned i = 0;
    while (i < form->count && !have_same_symbols(&form->terms[i], &term))
        i++;
    if (i == MOST_TERMS)
        *form = unknown;
    else if (i == form->count)
        form->terms[form->count++] = term;
    else if (!(form->terms[i].factor = multiply_add(form->terms[i].factor, term.factor, 1)))
        form->terms[i] = form->terms[--form->count];
}

void form_add(struct form *form, const struct form *other, int64_t factor)
{
    if (!other->is_known)
        *form = unknown;
    if (!form->is_known)
        return;
    form->constant = multiply_add(form->constant, other->constant, factor);
    for (unsigned i = 0; i < other->count; i++) {
        struct term term = other->terms[i];
        term.factor = multiply_add(0, term.factor, factor);
        form_add_term(form, term);
    }
}

static bool insert_symbol(struct term *term, symbol_id symbol)
{
    for (unsigned i = 0; i < HIGHEST_DEGREE; i++) {
        if (symbol > term->symbols[i]) {
            symbol_id lower = term->symbols[i];
            term->symbols[i] = symbol;
            symbol = lower;
        }
    }
    return !symbol;
}

struct form form_multiply(const struct form *a, const struct form *b)
{
    struct form product = b->is_known ? form_constant(0) : unknown;
    form_add(&product, a, b->constant);
    for (const struct term *right = b->terms; right < b->terms + b->count; right++) {
        struct term term = *right;
        term.factor = multiply_add(0, right->factor, a->constant);
        form_add_term(&product, term);
        for (const struct term *left = a->terms; left < a->terms + a->count; left++) {
            term = *right;
            term.factor = multiply_add(0, right->factor, left->factor);
            for (unsigned i = 0; i < HIGHEST_DEGREE; i++)
                if (!insert_symbol(&term, left->symbols[i]))
                    return unknown;
            form_add_term(&product, term);
        }
    }
    return product;
}

struct form form_narrow(const struct form *form)
{
    struct form narrow = form->is_known ? form_constant((int32_t)form->constant) : unknown;
    for (unsigned i = 0; i < form->count; i++) {
        struct term term = {.factor = (int32_t)form->terms[i].factor};
        for (unsigned j = 0; j < HIGHEST_DEGREE && form->terms[i].symbols[j]; j++)
            insert_symbol(&term, form->terms[i].symbols[j] | NARROW);
        form_add_term(&narrow, term);
    }
    return narrow;
}

struct form form_substitute(const struct form *form, struct form (*replace)(void *context, symbol_id symbol),
                            void *context)
{
    struct form result = form->is_known ? form_constant(form->constant) : unknown;
    for (const struct term *term = form->terms; term < form->terms + form->count; term++) {
        struct form product = form_constant(1);
        for (unsigned i = 0; i < HIGHEST_DEGREE && term->symbols[i]; i++) {
            struct form value = replace(context, term->symbols[i] & ~NARROW);
            if (term->symbols[i] & NARROW)
                value = form_narrow(&value);
            product = i ? form_multiply(&product, &value) : value;
        }
        form_add(&result, &product, term->factor);
    }
    return result;
}

bool form_has_term(const struct form *form, const struct term *term)
{
    for (unsigned i = 0; i < form->count; i++)
        if (form->terms[i].factor == term->factor && have_same_symbols(&form->terms[i], term))
            return true;
    return false;
}

bool form_includes(const struct form *form, const struct form *part)
{
    for (unsigned i = 0; i < part->count; i++)
        if (!form_has_term(form, &part->terms[i]))
            return false;
    return form->is_known && part->is_known;
}

bool forms_have_same_terms(const struct form *a, const struct form *b)
{
    return a->count == b->count && form_includes(a, b);
}
