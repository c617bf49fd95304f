// SARIF 2.1.0, with a result for each cause. Code hosts find a line by its path from the root of the repository.
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "aggregate/causes/baseline.h"
#include "aggregate/causes/place.h"
#include "aggregate/export/formats.h"
#include "aggregate/export/json.h"
#include "aggregate/query/losses.h"
#include "aggregate/report/report.h"

#define ROOT_ID "SRCROOT"

enum { MOST_STACKS = 10, MAX_RANK_RUNS = 24 };

struct sarif {
    struct run *run;
    struct json json;
    const char *root;      // ends in a slash
    struct interner rules; // the kinds, in order of appearance
    struct map entries;    // how many causes have had each interned baseline entry
};

// --source-dir, or else the repository around the working directory, or else that directory.
static const char *source_root(struct run *run)
{
    char *start = realpath(run->source_folder ? run->source_folder : ".", NULL);
    const char *root = intern_format(&run->texts, "%s/", start && !equal(start, "/") ? start : "");
    for (char *slash = start && !run->source_folder ? strchr(start, '\0') : NULL; slash; slash = strrchr(start, '/')) {
        *slash = '\0';
        if (access(intern_format(&run->texts, "%s/.git", start), F_OK) == 0) {
            root = intern_format(&run->texts, "%s/", start);
            break;
        }
    }
    free(start);
    return root;
}

static const char *as_uri(struct run *run, const char *path)
{
    struct text uri;
    fputs(*path == '/' ? "file://" : "", text_open(&uri));
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        fprintf(uri.stream, (*next < 0x80 && isalnum(*next)) || strchr("/-._~+", *next) ? "%c" : "%%%02X", *next);
    const char *kept = intern_text(&run->texts, text_close(&uri));
    free(uri.bytes);
    return kept;
}

// The sources may have been built elsewhere, so the longest tail of the path that exists under the root serves too.
static const char *path_from_root(const struct sarif *sarif, const struct frame_row *frame)
{
    struct interner *texts = &sarif->run->texts;
    const char *path = frame->line ? frame->file : frame->object;
    char *real = realpath(path, NULL);
    const char *whole = intern_text(texts, real ? real : path);
    bool is_here = real != NULL;
    free(real);
    if (has_prefix(whole, sarif->root))
        return whole + strlen(sarif->root);
    for (const char *tail = whole;
         is_own_frame(frame) && (!is_here || sarif->run->source_folder) && (tail = strchr(tail, '/'));)
        if (*++tail != '.' && *tail != '/' && access(intern_format(texts, "%s%s", sarif->root, tail), F_OK) == 0)
            return tail;
    return whole;
}

// Braces would be placeholders, and brackets links.
static void write_message(struct json *json, const char *key, const char *text)
{
    struct text escaped;
    text_open(&escaped);
    for (; *text; text++) {
        if (strchr("{}[]\\", *text))
            fputc(*text == '{' || *text == '}' ? *text : '\\', escaped.stream);
        fputc(*text, escaped.stream);
    }
    json_open(json, key, '{');
    json_text(json, "text", text_close(&escaped));
    json_close(json, '}');
    free(escaped.bytes);
}

// The members of a location.
static void write_place(struct sarif *sarif, const struct frame_row *frame)
{
    struct json *json = &sarif->json;
    if (frame->line ? frame->file[0] : frame->object[0]) {
        const char *path = path_from_root(sarif, frame);
        json_open(json, "physicalLocation", '{');
        json_open(json, "artifactLocation", '{');
        json_text(json, "uri", as_uri(sarif->run, path));
        if (*path != '/')
            json_text(json, "uriBaseId", ROOT_ID);
        json_close(json, '}');
        json_open(json, frame->line > 0 ? "region" : "address", '{');
        json_count(json, frame->line > 0 ? "startLine" : "relativeAddress",
                   frame->line > 0 ? (uint64_t)frame->line : frame->offset);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_open(json, "logicalLocations", '[');
    json_open(json, NULL, '{');
    json_text(json, "fullyQualifiedName", frame->function);
    json_text(json, "kind", "function");
    json_close(json, '}');
    json_close(json, ']');
}

// Stacks must differ from one another, which their numbered messages ensure.
static void write_stacks(struct sarif *sarif, const struct causes *causes, const struct cause *cause)
{
    struct json *json = &sarif->json;
    json_open(json, "stacks", '[');
    for (size_t i = 0; i < min_u64(cause->finding_count, MOST_STACKS); i++) {
        const struct finding_view *finding = &causes->findings[cause->findings[i]];
        json_open(json, NULL, '{');
        write_message(json, "message",
                      intern_format(&sarif->run->texts, "Call path %zu of %zu: %s", i + 1, cause->finding_count,
                                    finding->row->headline));
        json_open(json, "frames", '[');
        for (size_t frame = 0; frame < finding->stack.count; frame++) {
            json_open(json, NULL, '{');
            json_open(json, "location", '{');
            write_place(sarif, &finding->stack.frames[frame]);
            json_close(json, '}');
            json_text(json, "module", base_name(finding->stack.frames[frame].object));
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_related(struct sarif *sarif, const struct finding_view *finding)
{
    struct json *json = &sarif->json;
    json_open(json, "relatedLocations", '[');
    for (size_t i = 0; i < finding->related_count; i++) {
        const struct stack_view *stack = &finding->related[i];
        if (!stack->count)
            continue;
        json_open(json, NULL, '{');
        json_count(json, "id", i + 1);
        write_message(json, "message", related_title(&sarif->run->texts, stack));
        write_place(sarif, &stack->frames[place_in_stack(stack->frames, stack->count)]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

// Hosts follow a result from commit to commit by this, which lasts as a baseline's entry does.
static void write_fingerprint(struct sarif *sarif, const struct cause *cause)
{
    struct interner *texts = &sarif->run->texts;
    struct baseline_entry entry = baseline_entry_of(texts, cause);
    if (!cause->source_line[0])
        entry.fields[ENTRY_SOURCE] = "";
    const char *line = baseline_entry_text(texts, &entry);
    uint64_t occurrence = map_get(&sarif->entries, (uintptr_t)line) + 1;
    map_put(&sarif->entries, (uintptr_t)line, occurrence);
    json_open(&sarif->json, "partialFingerprints", '{');
    json_text(&sarif->json, "cause/v1", intern_format(texts, "%016lx:%lu", hash_bytes(line, strlen(line)), occurrence));
    json_close(&sarif->json, '}');
}

static void write_result(struct sarif *sarif, const struct causes *causes, const struct cause *cause)
{
    struct json *json = &sarif->json;
    struct interner *texts = &sarif->run->texts;
    const struct finding_view *first = &causes->findings[cause->findings[0]];
    json_open(json, NULL, '{');
    json_text(json, "ruleId", cause->kind);
    json_count(json, "ruleIndex", intern(&sarif->rules, cause->kind, strlen(cause->kind)));
    json_text(json, "level", cause->is_error ? "error" : "warning");
    write_message(json, "message",
                  intern_format(texts, "%s, on %s.%s%s", first->row->headline,
                                rank_set_text(texts, &cause->ranks, MAX_RANK_RUNS), first->row->detail[0] ? "\n" : "",
                                first->row->detail));
    json_count(json, "occurrenceCount", max_u64(cause->count, 1));
    if (sarif->run->baseline)
        json_text(json, "baselineState", cause->is_known ? "unchanged" : "new");
    json_open(json, "locations", '[');
    json_open(json, NULL, '{');
    write_place(sarif, cause->place);
    json_close(json, '}');
    json_close(json, ']');
    write_fingerprint(sarif, cause);
    write_related(sarif, first);
    write_stacks(sarif, causes, cause);
    json_close(json, '}');
}

static void write_tool(struct sarif *sarif)
{
    struct json *json = &sarif->json;
    json_open(json, "tool", '{');
    json_open(json, "driver", '{');
    json_text(json, "name", "mpigrind");
    json_text(json, "version", MPIGRIND_VERSION);
    json_open(json, "rules", '[');
    for (size_t i = 0; i < sarif->rules.entries.count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "id", interned_text(&sarif->rules, i));
        write_message(json, "shortDescription", interned_text(&sarif->rules, i));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, '}');
}

// An empty list of results must not pass for a clean run if a part was never checked.
static void write_invocation(struct sarif *sarif)
{
    struct json *json = &sarif->json;
    size_t count = 0;
    const char **losses = run_losses(sarif->run, &count);
    json_open(json, "invocations", '[');
    json_open(json, NULL, '{');
    json_bool(json, "executionSuccessful", !count && !run_outcome(sarif->run).incomplete_ranks);
    json_open(json, "toolExecutionNotifications", '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "level", "error");
        write_message(json, "message", intern_format(&sarif->run->texts, "Not fully checked: %s", losses[i]));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, ']');
}

void write_sarif(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    struct sarif sarif = {.run = run, .json.stream = stream, .root = source_root(run)};
    struct json *json = &sarif.json;
    struct causes causes = run_causes(run);
    json_open(json, NULL, '{');
    json_text(json, "$schema",
              "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json");
    json_text(json, "version", "2.1.0");
    json_open(json, "runs", '[');
    json_open(json, NULL, '{');
    json_open(json, "results", '[');
    for (size_t i = 0; i < causes.count; i++)
        write_result(&sarif, &causes, &causes.items[i]);
    json_close(json, ']');
    write_tool(&sarif);
    write_invocation(&sarif);
    json_open(json, "originalUriBaseIds", '{');
    json_open(json, ROOT_ID, '{');
    json_text(json, "uri", as_uri(run, sarif.root));
    json_close(json, '}');
    json_close(json, '}');
    json_close(json, '}');
    json_close(json, ']');
    json_close(json, '}');
    fputc('\n', stream);
    interner_clear(&sarif.rules);
    map_clear(&sarif.entries);
}
