// The parts of the JSON value in the HTML report. Each is bounded, so that the page does not grow with the job.
#pragma once

#include "aggregate/export/json.h"

// The members "causes", "rankSets" and "frames".
void write_page_causes(struct json *json, struct run *run);
// The members "lines", "files" and "sourceMargin", for the costliest of the functions that are listed.
void write_page_sources(struct json *json, struct run *run, const bool *is_listed);
// The member "heap", for the ranks with the greatest peaks; and "timeline".
void write_page_heap(struct json *json, struct run *run);
void write_page_timeline(struct json *json, struct run *run);
