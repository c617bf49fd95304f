// A run's chosen ranks in each format that programs read. `event` matters only to a format that holds just one.
#pragma once

#include <stdio.h>

#include "aggregate/query/views.h"

typedef void format_writer(struct run *run, size_t event, FILE *stream);

format_writer write_json_report, write_html_report;
format_writer write_callgrind, write_cachegrind, write_folded, write_hatchet, write_csv;
format_writer write_massif, write_perfetto;
format_writer write_valgrind_xml, write_junit, write_sarif, write_baseline, write_suppressions;

// An archive is a new directory.
bool write_otf2(struct run *run, const char *directory, char **error);

#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
