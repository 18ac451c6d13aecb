/* From the guards that the user asks for to the CLI's flags, and to who confines it. */
#pragma once

#include "bridge/settings.h"

enum confinement { CONFINED_BY_NOBODY, CONFINED_BY_ITSELF, CONFINED_BY_US };

/* Starts as { 0 }. */
struct guards {
	enum confinement confinement;
	struct strings rights; /* the words for {rights} */
};

/* FAULT_BAD_INVOCATION for any flag that neither the CLI nor our sandbox can honour. */
int guards_settle(struct guards *guards, const cJSON *adapter,
		  const struct bridge_settings *settings, struct error *why);
