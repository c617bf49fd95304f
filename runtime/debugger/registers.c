// Numbers the registers that the architecture lists, and describes them to GDB.
#include <string.h>

#include "runtime/core/services.h"
#include "runtime/debugger/internal.h"

static unsigned run_length(const struct register_run *run)
{
    unsigned words = 1;
    for (const char *letter = run->names; *letter; letter++)
        words += *letter == ' ';
    return run->count ? run->count : words;
}

static void describe_run(FILE *xml, const struct register_run *run)
{
    const char *name = run->names;
    for (unsigned i = 0; i < run_length(run); i++) {
        int length = (int)strcspn(name, " #");
        fprintf(xml, "<reg name='%.*s", length, name);
        if (run->count)
            fprintf(xml, "%u%s", run->first + i, name + length + 1);
        else
            name += length + 1;
        fprintf(xml, "' bitsize='%u' type='%s'/>", run->bits, run->type);
    }
}

void registers_describe(FILE *xml)
{
    fprintf(xml, "<target><architecture>%s</architecture><osabi>GNU/Linux</osabi>", arch_debug_name);
    const struct register_feature *feature;
    for (unsigned index = 0; (feature = arch_debug_feature(index)); index++) {
        fprintf(xml, "<feature name='%s'>%s", feature->name, feature->types ? feature->types : "");
        for (const struct register_run *run = feature->runs; run->names; run++)
            describe_run(xml, run);
        fputs("</feature>", xml);
    }
    fputs("</target>", xml);
}

bool register_find(uint64_t number, size_t *offset, size_t *size)
{
    const struct register_feature *feature;
    *offset = 0;
    for (unsigned index = 0; (feature = arch_debug_feature(index)); index++) {
        for (const struct register_run *run = feature->runs; run->names; run++) {
            *size = run->bits / 8;
            *offset += min_u64(number, run_length(run)) * *size;
            if (number < run_length(run))
                return true;
            number -= run_length(run);
        }
    }
    return false;
}

size_t registers_image_size(void)
{
    size_t end = 0, size = 0;
    register_find(UINT64_MAX, &end, &size);
    return end;
}

void registers_print_pointers(struct thread *thread, FILE *answer)
{
    uint8_t image[REGISTER_IMAGE_LIMIT], *next = image;
    arch_debug_exchange(thread, image, false);
    unsigned number = 0;
    for (const struct register_run *run = arch_debug_feature(0)->runs; run->names; run++) {
        for (unsigned left = run_length(run); left--; number++, next += run->bits / 8) {
            if (!strstr(run->type, "_ptr"))
                continue;
            fprintf(answer, "%x:", number);
            print_hex(answer, next, run->bits / 8);
            fputc(';', answer);
        }
    }
}

// Tools hear of the other registers only as a whole.
void registers_write(struct thread *thread, uint8_t *image)
{
    struct registers old = thread->registers;
    arch_debug_exchange(thread, image, true);
    uint32_t changed = 0;
    for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++)
        changed |= (uint32_t)(old.gpr[gpr] != thread->registers.gpr[gpr]) << gpr;
    TOOLS_CALL(registers_written, thread, changed);
    if (!changed && old.pc == thread->registers.pc)
        thread_drop_scratch_registers(thread);
}
