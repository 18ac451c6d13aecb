/*
 * What has been spent of a budget: the file FILE.spent beside it. schemas/budget-spent.json has
 * the format.
 *
 * It is a header and a table of slots, each one line of the same length. A request in flight has a
 * slot to itself, and a lock on it that dies with its process. Each slot also sums up the requests
 * that it has held, so every change is one small write in place: whole or not at all, and under
 * whatever mount protects the file from tools. The header's lock guards all reading and writing.
 *
 * These are POSIX record locks, so a process must open the file only once.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct spending {
	int64_t steps, tokens;
	double cost_usd;
};

void spending_add(struct spending *sum, const struct spending *part);

struct claim {
	struct spending prompt; /* what it counts for if it is never settled */
	struct spending most;	/* what others leave room for meanwhile */
};

struct slot {
	struct spending spent;
	bool is_claimed;
	struct claim claim;
};

enum ledger_access {
	LEDGER_READ, /* one that is missing reads as empty */
	LEDGER_WRITE,
};

/* Starts as { 0 }. */
struct ledger {
	char *path; /* NULL while it is not open */
	int fd;
	enum ledger_access access;
	off_t size; /* when it was last read */
	/* Valid between ledger_begin and ledger_end. */
	struct slot *slots;
	size_t count;
};

/* Opens the ledger of a budget file. Every name of that file leads to the same one. */
int ledger_open(struct ledger *ledger, const char *budget, enum ledger_access access,
		struct error *why);
void ledger_close(struct ledger *ledger);

/* Takes the lock and reads the slots. Fails with FAULT_BUDGET_BUSY if the lock stays taken, and
 * with FAULT_PROTECTED_FILE_CHANGED if the file was removed or cut since it was opened. */
int ledger_begin(struct ledger *ledger, struct error *why);
void ledger_end(struct ledger *ledger);

/* Whether another process that is alive holds the slot. */
bool ledger_slot_is_held(const struct ledger *ledger, size_t index);
/* Writes a slot, which may be a new last one, and holds it for as long as it is claimed. */
int ledger_write(struct ledger *ledger, size_t index, struct error *why);
/* Writes a slot, whoever holds it. */
int ledger_amend(struct ledger *ledger, size_t index, struct error *why);
