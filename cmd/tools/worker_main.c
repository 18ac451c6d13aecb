#include "tools/worker_main.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "sandbox/caches.h"
#include "tools/frame.h"

#define TEXT_CHUNK (64 * KIB)

struct worker_call {
	struct agent_call public; /* first, so that the callbacks can find the rest */
	int channel;
	const char *jvm_notice;	 /* or NULL */
	pthread_mutex_t sending; /* a plugin may write from several threads */
};

static void send_frame(struct worker_call *call, enum frame_kind kind, const char *bytes,
		       size_t length)
{
	AUTO_BUF struct buf frame = { 0 };

	frame_append(&frame, kind, bytes, length);
	pthread_mutex_lock(&call->sending);
	for (size_t done = 0; done < frame.length;) {
		ssize_t sent = write(call->channel, frame.data + done, frame.length - done);

		if (sent < 0 && errno != EINTR)
			_exit(EXIT_BROKEN_PIPE);
		done += (size_t)MAX(sent, 0);
	}
	pthread_mutex_unlock(&call->sending);
}

static void send_text(struct agent_call *call, const char *text, size_t length)
{
	for (size_t done = 0; done < length; done += TEXT_CHUNK)
		send_frame((struct worker_call *)call, FRAME_TEXT, text + done,
			   MIN(length - done, TEXT_CHUNK));
}

/* Each JVM prints the options that the sandbox gives it, in one write, and cannot be told not to.
 */
static void write_text(struct agent_call *call, const char *text, size_t length)
{
	const char *notice = ((struct worker_call *)call)->jvm_notice;

	for (const char *at; notice && (at = memmem(text, length, notice, strlen(notice)));) {
		size_t before = (size_t)(at - text);

		send_text(call, text, before);
		text += before + strlen(notice);
		length -= before + strlen(notice);
	}
	send_text(call, text, length);
}

static void emit_json(struct agent_call *call, const char *json)
{
	send_frame((struct worker_call *)call, FRAME_EMIT, json, strnlen(json, FRAME_MAX + 1));
}

static bool receive(int channel, void *into, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(channel, (char *)into + done, length - done));

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

/* The constructors run here, so the process is already confined. */
static int load_plugin(const char *library, struct agent_plugin *known, struct error *why)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);

	if (!handle)
		return error_set(why, FAULT_BAD_CONFIG, "%s", dlerror());
	const struct agent_plugin *theirs = dlsym(handle, "agent_plugin");

	if (!theirs)
		return error_set(why, FAULT_BAD_CONFIG, "it does not define agent_plugin");
	memcpy(known, theirs, MIN(theirs->size, sizeof *known));
	if (known->abi != AGENT_PLUGIN_ABI || !known->call)
		return error_set(why, FAULT_BAD_CONFIG,
				 "its agent_plugin needs a size, abi %d and a call function",
				 AGENT_PLUGIN_ABI);
	return 0;
}

void worker_main(int channel, const void *context)
{
	const struct worker_code *code = context;
	struct agent_plugin plugin = { .call = code->call };
	const char *options = getenv("JAVA_TOOL_OPTIONS");
	AUTO_FREE char *notice =
		options ? xasprintf("Picked up JAVA_TOOL_OPTIONS: %s\n", options) : NULL;
	struct worker_call call = { .channel = channel,
				    .jvm_notice = notice,
				    .sending = PTHREAD_MUTEX_INITIALIZER };
	struct error why;

	/* What a plugin prints is shown if it crashes, so none of it may wait in a buffer. */
	setvbuf(stdout, NULL, _IONBF, 0);
	if (code->library && load_plugin(code->library, &plugin, &why) < 0) {
		fprintf(stderr, "cannot load the plugin: %s\n", why.text);
		_exit(EXIT_CONFIG);
	}
	for (struct frame_header header; receive(channel, &header, sizeof header);) {
		AUTO_FREE char *request = xcalloc((size_t)header.length + 1, 1);

		if (!receive(channel, request, header.length))
			return;
		const char *arguments = strchr(request, '\0') + 1;
		const char *rules = strchr(arguments, '\0') + 1;
		const char *seen = strchr(rules, '\0') + 1;

		call.public = (struct agent_call){ .size = sizeof call.public,
						   .tool = request,
						   .arguments = arguments,
						   .write = write_text,
						   .emit = emit_json,
						   .rules = *rules ? rules : NULL,
						   .seen = *seen ? seen : NULL };
		caches_prepare_for(arguments);
		send_frame(&call, plugin.call(&call.public) == 0 ? FRAME_OK : FRAME_ERROR, "", 0);
	}
	/* Only this thread ends, since a plugin's threads read the output of jobs that are kept.
	 * pthread_exit would have to load libgcc_s. */
	syscall(SYS_exit, EXIT_DONE);
}
