// Strings and lists of words. The launcher ends or execs soon after it starts, so it frees none of them.
#pragma once

#include <string.h>

#include "common/compare.h"
#include "common/options.h"

// Zeroed room for a string of `length` characters.
char *text_room(size_t length) __attribute__((returns_nonnull));

// Like xasprintf(), for a string that lasts as long as the process.
const char *text_of(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

// Takes over a string from malloc(), or NULL, and returns it to last as long as the process.
const char *text_keep(char *text);

// The value of a decimal number from 0 to INT_MAX. -1 for anything else, NULL included.
long number_in(const char *text);

void words_add(string_list *list, const char *word);
void words_add_all(string_list *list, const string_list *more);

// Adds the words of `text`, split at white space outside '…' and "…". A word that starts with # ends its line.
// Returns false if a quote is left open.
bool words_split(string_list *list, const char *text);

// The list as an argv, valid until the list changes.
char *const *words_argv(string_list *list);

// The words as one line for people to read.
const char *words_joined(const string_list *list);
