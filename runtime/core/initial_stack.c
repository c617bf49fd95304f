// Lays out a new program's arguments, environment and auxiliary vector on its stack.
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/environment.h"
#include "runtime/core/guest_mappings.h"
#include "runtime/core/layout.h"
#include "runtime/core/loader.h"
#include "runtime/core/port.h"
#include "runtime/core/process.h"

enum { RANDOM_BYTES = 16, ROOM_TO_START_WITH = 128 << 10 };

static size_t count_words(char *const *words, size_t *text_size)
{
    size_t count = 0;
    for (; words[count]; count++)
        *text_size += strlen(words == environ ? environment_restore(words[count]) : words[count]) + 1;
    return count;
}

static uint64_t put_text(char **text, const char *word)
{
    char *start = *text;
    *text = stpcpy(start, word) + 1;
    return (uint64_t)start;
}

static struct guest_range put_words(uint64_t **slot, char **text, char *const *words)
{
    uint64_t start = (uint64_t)*text;
    for (char *const *word = words; *word; word++)
        *(*slot)++ = put_text(text, words == environ ? environment_restore(*word) : *word);
    *(*slot)++ = 0;
    return (struct guest_range){start, (uint64_t)*text - start};
}

// A tool's setenv() moves `environ` away from there.
static char **first_environment;

__attribute__((constructor)) static void note_first_environment(void)
{
    first_environment = environ;
}

// It follows the environment that the runtime itself was started with.
static const Elf64_auxv_t *own_auxiliary_vector(size_t *count)
{
    char **end = first_environment;
    while (*end)
        end++;
    const Elf64_auxv_t *vector = (const Elf64_auxv_t *)(end + 1);
    for (*count = 1; vector[*count - 1].a_type != AT_NULL;)
        ++*count;
    return vector;
}

static const char *own_text(unsigned long type)
{
    return getauxval(type) ? (const char *)getauxval(type) : "";
}

struct guest_start build_initial_stack(const char *name, const struct loaded_object *program,
                                       const struct loaded_object *interpreter, uint64_t vdso)
{
    const char *platform = own_text(AT_PLATFORM), *base_platform = own_text(AT_BASE_PLATFORM);
    size_t text_size =
        RANDOM_BYTES + strlen(platform) + 1 + strlen(base_platform) + 1 + strlen(name) + 1 + sizeof(uint64_t);
    size_t argument_count = count_words(process.arguments, &text_size);
    size_t variable_count = count_words(environ, &text_size);
    size_t vector_count = 0;
    const Elf64_auxv_t *own_vector = own_auxiliary_vector(&vector_count);
    size_t slot_count = 1 + argument_count + 1 + variable_count + 1 + 2 * vector_count;

    struct guest_start start = {.stack_pointer = align_down(STACK_TOP - text_size - slot_count * 8, 16)};
    guest_stack_create(program->wants_executable_stack, STACK_TOP - start.stack_pointer + ROOM_TO_START_WITH);
    char *text = (char *)(STACK_TOP - text_size);
    uint64_t *slot = (uint64_t *)start.stack_pointer;
    uint64_t random = (uint64_t)text;
    if (getrandom(text, RANDOM_BYTES, GRND_NONBLOCK) != RANDOM_BYTES)
        memcpy(text, (const void *)getauxval(AT_RANDOM), RANDOM_BYTES);
    text += RANDOM_BYTES;
    uint64_t platform_copy = put_text(&text, platform), base_platform_copy = put_text(&text, base_platform);
    *slot++ = argument_count;
    start.arguments = put_words(&slot, &text, process.arguments);
    start.environment = put_words(&slot, &text, environ);

    const Elf64_auxv_t changed[] = {
        {AT_PHDR, {program->program_headers}},
        {AT_PHNUM, {program->program_header_count}},
        {AT_ENTRY, {program->entry}},
        {AT_BASE, {interpreter->bias}},
        {AT_RANDOM, {random}},
        {AT_PLATFORM, {platform_copy}},
        {AT_BASE_PLATFORM, {base_platform_copy}},
        {AT_EXECFN, {put_text(&text, name)}},
        {AT_SYSINFO_EHDR, {vdso}},
    };
    Elf64_auxv_t *vector = memcpy(slot, own_vector, vector_count * sizeof *vector);
    for (size_t i = 0; i < vector_count; i++) {
        vector[i].a_un.a_val = arch_auxiliary_value(vector[i].a_type, vector[i].a_un.a_val);
        for (size_t j = 0; j < COUNT_OF(changed); j++)
            if (vector[i].a_type == changed[j].a_type)
                vector[i] = changed[j];
    }
    start.auxiliary_vector = (struct guest_range){(uint64_t)vector, vector_count * sizeof *vector};
    return start;
}
