agentpipe-plugins(7)

# NAME

agentpipe-plugins - write a tool that runs in the sandbox

# DESCRIPTION

A plugin is a directory with a manifest, _plugin.json_, and a shared object. It may
be written in C, or in any language that can build a shared object. It runs in
the sandbox, with only the access that its manifest declares.

*--plugin* _PATH_ loads a plugin from a directory or an archive. A name that has
neither a slash nor a dot means an installed plugin. Those are in the directory
that *pkg-config --variable=plugindir agentpipe* prints.

# THE MANIFEST

The manifest is data, so listing the tools runs none of the plugin's code.
_share/agentpipe/schemas/plugin.json_ is its schema.

*name*
	The name of the plugin.

*library*
	The name of the shared object, which must be in the same directory.

*needs*
	A list of the kinds of access below. Without any, the plugin can only compute,
	and read the system's files and its own directory.

	- *read*: read what tools may read.
	- *write*: read that, and write what tools may write.
	- *exec*: start programs, which are confined in the same way as the plugin.
	- *network*: use the network, even without *--network*. The user consents to this
	  by naming the plugin.
	- *sandbox_network*: use as much of the network as commands may. Choose this for
	  a plugin that runs the model's commands.

*tools*
	A list of tools. Each replaces an earlier tool of the same name, including a
	default tool.

A tool has these fields:

*name*, *description*
	The model gets them in every request.

*parameters*
	A JSON Schema for the arguments. A call that fails it never reaches the plugin.

*subject*, *subject_kind*
	The argument that permission rules match, and whether they match it as a *path*
	(the default), a *command* or a *url*.

*aliases*, *unlisted*
	Other names for arguments, and further arguments, that the model is not shown. If
	a tool has *aliases*, a call with an unknown argument is refused. The schema has
	the details.

*timeout_argument*
	For a tool that enforces its own time limit, the name of an argument. Every call
	then has that argument, with the number of seconds that are allowed.

# THE ABI

The shared object includes *<agentpipe/plugin.h>* and defines the variable
*agent_plugin*, which holds the function that answers calls. It links to no library
of agentpipe.

The plugin is loaded at its first call, in a worker process of its own. The worker
is already confined by then, and its current directory is the workspace. It takes
one call at a time and lasts for the whole run, so static variables keep their
values. It is replaced after a crash, a timeout or a *cancel*. If the plugin needs
*exec*, the worker is also replaced before each *--check*.

The function returns 0 for success. Any other value turns the text that it wrote
into an error, which the model sees. What the plugin prints on stdout and stderr is
dropped, unless it crashes; the error then ends with the last of that output.

The function gets a *struct agent_call* with these fields:

*size*
	The size of the struct in the running agentpipe.

*tool*
	The name of the tool that was called.

*arguments*
	The arguments, as the text of a JSON object.

*write*(_call_, _text_, _length_)
	Adds text to the result. Any thread may call it until the function returns.

*emit*(_call_, _json_)
	Adds an image, a hint or an event; see below.

*rules*
	NULL, or a JSON object with the permission rules that only the tool can apply. For
	a *url* subject, they are the host rules that each redirect must pass. For a *path*,
	they are *{"deny":[*_PATTERN_...*],"home":*_DIRECTORY_*}*: the files that must not be
	read, and the directory that ~ stands for in those patterns.

*seen*
	NULL, or a JSON object with the latest *version* for each *key* of the *file_seen*
	events. Only a plugin that needs *write* and does not need *exec* gets it.

*emit* takes the following objects, and drops any other:

*{"type":"image","media_type":"image/png","data":*_BASE64_*}*
	An image for the model.

*{"type":"hint","text":*_TEXT_*}*
	Advice that the model reads after the result. A replay does not compare it.

*{"type":"file_seen","key":*_KEY_*,"version":*_VERSION_*}*
	Two strings of up to 64 bytes each. With these, *read_file* tells *write_file*,
	which runs in another worker, which contents the model has seen.

*file_read*, *file_change*, *todo* and *question* events
	As _share/agentpipe/schemas/event.json_ describes them.

Both structs only ever grow at the end, so a compiled plugin keeps working with
later releases. To work with earlier releases too, test for a field before you use
it: *call->size > offsetof(struct agent_call, rules)*.

# ARCHIVES

*--plugin* and *--skill* take a zip file, or a tar file that is plain or compressed
with gzip, bzip2, xz or zstd. The files may be at the top of the archive, or in
one directory.

An archive is unpacked once, into _$XDG_CACHE_HOME/agentpipe/archives/SHA256_. Later
runs only compute its hash. Runs may share this cache, and may be killed at any
moment. No tool can write to the unpacked copy. If the cache cannot be written, or
is in the workspace or anywhere else that tools can write, a temporary copy is used
instead. Nothing prunes the cache, and you may remove it when no run is using it.

An archive is refused with exit 2, and leaves nothing behind, if it has:

- an absolute path, or a path with a component "..";
- a symbolic link, a hard link, a device or a FIFO;
- more than 64 MiB packed, 256 MiB unpacked, or 10,000 entries;
- a path of more than 1,024 bytes or 32 levels;
- damaged or encrypted data.

# EXAMPLE

This plugin counts the words in a file. Put two files in a directory _words_. The
first is _plugin.json_:

```
{"name": "words", "library": "words.so", "needs": ["read"],
 "tools": [{"name": "count_words", "description": "Count the words in a file.", "subject": "path",
            "parameters": {"type": "object", "required": ["path"],
                           "properties": {"path": {"type": "string"}}}}]}
```

The second is _words.c_. The arguments have already passed the schema, so *path* is
present and is a string.

```
#include <agentpipe/plugin.h>
#include <cJSON.h>
#include <stdio.h>
#include <string.h>

static int count_words(struct agent_call *call)
{
	cJSON *arguments = cJSON_Parse(call->arguments);
	FILE *file = fopen(cJSON_GetObjectItem(arguments, "path")->valuestring, "r");
	char reply[100];
	long words = 0;

	while (file && fscanf(file, "%*s") != EOF)
		words++;
	int failed = !file || ferror(file);

	snprintf(reply, sizeof reply, failed ? "cannot read it: %m" : "%ld words", words);
	call->write(call, reply, strlen(reply));
	if (file)
		fclose(file);
	cJSON_Delete(arguments);
	return failed;
}

const struct agent_plugin agent_plugin = { sizeof agent_plugin, AGENT_PLUGIN_ABI, count_words };
```

Build it in that directory. If agentpipe is installed under an unusual prefix, add
_PREFIX/share/pkgconfig_ to *PKG_CONFIG_PATH* first.

```
cc -shared -fPIC -o words.so words.c $(pkg-config --cflags --libs agentpipe libcjson)
```

From the parent directory, you can call the tool without a model:

```
jq -nc '{type: "tool_call", id: "1", name: "count_words",
         arguments: {path: "words/words.c"}}' | agent-tools --plugin ./words
```

To distribute the plugin, pack it with *tar czf words.tar.gz words*.

# SEE ALSO

*agent-tools*(1), *agentpipe-tool-servers*(7), *agentpipe-skills*(7), *agent-mcp*(1)
