// What GDB reads about the process as a whole: its registers' description, threads and libraries. Also where its
// thread-local variables are.
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/formats/escaping.h"
#include "common/formats/line_reader.h"
#include "common/text.h"
#include "runtime/core/system_calls.h"
#include "runtime/debugger/internal.h"

static void write_features(struct thread *thread, FILE *xml)
{
    (void)thread;
    registers_describe(xml);
}

static void print_thread_name(FILE *xml, int tid)
{
    char *path = xasprintf("/proc/self/task/%d/comm", tid);
    char *name = read_file(path, BUFSIZ, NULL);
    if (name)
        put_escaped(xml, trim_blanks(name), ESCAPE_XML);
    free(name);
    free(path);
}

static void write_threads(struct thread *borrowed, FILE *xml)
{
    (void)borrowed;
    fputs("<threads>", xml);
    for (const struct thread *thread = world_threads(); thread; thread = thread->next) {
        fprintf(xml, "<thread id='p%x.%x' name=\"", getpid(), thread->tid);
        print_thread_name(xml, thread->tid);
        fprintf(xml, "\">thread %u%s</thread>", thread->number, tools_is_library_thread(thread) ? ", of MPI" : "");
    }
    fputs("</threads>", xml);
}

// ld.so's own definition comes before a program's copy of it. 0 if there is none.
static uint64_t find_symbol(const char *name)
{
    uint64_t address = 0;
    struct symbol symbol;
    const struct module *module;
    for (uint32_t id = 1; (module = module_by_id(id)); id++)
        if (module->is_loaded && (!address || module->role == ROLE_LOADER) && module_find_symbol(module, name, &symbol))
            address = symbol.address;
    return address;
}

static void print_library(FILE *xml, const struct module *module, uint64_t link_map, uint64_t dynamic)
{
    fputs("<library name=\"", xml);
    put_escaped(xml, module->path, ESCAPE_XML);
    fprintf(xml, "\" lm='%#lx' l_addr='%#lx' l_ld='%#lx' lmid='0'/>", link_map, module->bias, dynamic);
}

// ld.so does not know of the MPI wrappers, without which no backtrace gets out of an MPI call.
static void write_libraries(struct thread *thread, FILE *xml)
{
    enum { MOST_LIBRARIES = 1 << 14 };
    uint64_t debug = find_symbol("_r_debug");
    uint64_t entry = debug ? memory_word(thread, debug + offsetof(struct r_debug, r_map)) : 0;
    fprintf(xml, entry ? "<library-list-svr4 version='1.0' main-lm='%#lx'>" : "<library-list-svr4 version='1.0'>",
            entry);
    const struct module *module;
    for (unsigned count = 0; entry && count < MOST_LIBRARIES; count++) {
        uint64_t dynamic = memory_word(thread, entry + offsetof(struct link_map, l_ld));
        if ((module = module_at(dynamic)) && !module->is_executable && module->role != ROLE_VDSO)
            print_library(xml, module, entry, dynamic);
        entry = memory_word(thread, entry + offsetof(struct link_map, l_next));
    }
    for (uint32_t id = 1; (module = module_by_id(id)); id++) {
        const Elf64_Shdr *dynamic = module->role == ROLE_MPI_WRAPPERS ? module_section(module, ".dynamic") : NULL;
        if (dynamic && module->is_loaded)
            print_library(xml, module, module->start, module->bias + dynamic->sh_addr);
    }
    fputs("</library-list-svr4>", xml);
}

static void write_auxiliary_vector(struct thread *thread, FILE *stream)
{
    struct guest_range vector = proc_self_auxiliary_vector();
    for (uint64_t at = 0; at < vector.size; at += sizeof at)
        fwrite(&(uint64_t){memory_word(thread, vector.start + at)}, sizeof at, 1, stream);
}

static void write_executable(struct thread *thread, FILE *stream)
{
    (void)thread;
    fputs(process.executable, stream);
}

static void write_signal(struct thread *thread, FILE *stream)
{
    fwrite(&debugged_of(thread)->last_signal, sizeof(siginfo_t), 1, stream);
}

static const struct {
    const char *start;
    void (*write)(struct thread *thread, FILE *stream);
} documents[] = {
    {"features:read:", write_features},        {"threads:read:", write_threads},
    {"libraries-svr4:read:", write_libraries}, {"auxv:read:", write_auxiliary_vector},
    {"exec-file:read:", write_executable},     {"siginfo:read:", write_signal},
};

void answer_document(struct packet *packet)
{
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        if (!packet_take(packet, documents[i].start))
            continue;
        struct text whole;
        text_open(&whole);
        documents[i].write(packet->thread, whole.stream);
        text_close(&whole);
        packet->next += strcspn(packet->next, ":");
        packet_take(packet, ":");
        size_t offset = min_u64(packet_number(packet), whole.size);
        size_t size = min_u64(packet_number(packet), whole.size - offset);
        fputc(offset + size < whole.size ? 'm' : 'l', packet->answer);
        fwrite(whole.bytes + offset, 1, size, packet->answer);
        free(whole.bytes);
        return;
    }
}

// For debuggers, glibc exports where a link map has its index: as a size, a count and an offset.
static uint64_t thread_local_index(struct thread *thread, uint64_t link_map)
{
    uint32_t field[3];
    if (!link_map)
        return 1;
    if (memory_read(thread, field, find_symbol("_thread_db_link_map_l_tls_modid"), sizeof field) != sizeof field)
        return 0;
    return memory_word(thread, link_map + field[2]);
}

// The vector's length comes just before it, and a block that the thread has not used yet is -1.
void answer_thread_local_address(struct packet *packet)
{
    const uint64_t entry_size = 16;
    const struct thread *owner = thread_with_tid(packet_tid(packet));
    uint64_t offset = packet_number(packet), index = thread_local_index(packet->thread, packet_number(packet));
    uint64_t vector = owner ? memory_word(packet->thread, arch_debug_thread_vector(owner)) : 0;
    bool is_listed = vector && index && index <= memory_word(packet->thread, vector - entry_size);
    uint64_t block = is_listed ? memory_word(packet->thread, vector + index * entry_size) : 0;
    if (block && block != UINT64_MAX)
        fprintf(packet->answer, "%lx", block + offset);
    else
        fputs("E01", packet->answer);
}
