/* What every view for people says about snapshots, restored files, escalation and proofs. */
#pragma once

#include "json/json.h"

/* One line, shown as "LABEL: DETAIL". */
struct remark {
	const char *label;  /* our own words */
	const char *detail; /* may hold anyone's, such as file names */
	bool is_warning;
	bool is_logged; /* the run has also said so on its stderr */
};

typedef void remark_sink(void *context, const struct remark *remark);

/* Calls `show` for each remark about an event, which may be a result. Most events have none. */
void remarks_show(const cJSON *event, remark_sink *show, void *context);
