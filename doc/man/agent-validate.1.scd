agent-validate(1)

# NAME

agent-validate - check a stream's answer, or plain JSON, against a JSON Schema

# SYNOPSIS

*agent-validate* [_OPTION_]... [_SCHEMA_]

*agent-validate* *--document*|*--lines* [_OPTION_]... _SCHEMA_ [_FILE_]...

# DESCRIPTION

*agent-validate* implements JSON Schema drafts 4, 6, 7, 2019-09 and 2020-12. The
draft is the one that *$schema* names, else *--draft*, else 2020-12. A schema is
checked against its metaschema before use. Nothing is ever fetched.

## Plain JSON

With *--document* each _FILE_ is one document. With *--lines* each line is, blank
lines are skipped, and memory depends only on the longest line. Stdin is read for
*-*, or when there is no _FILE_. A byte order mark and CRLF are accepted.

A valid document prints nothing. Each fault is a line on stderr, with the line on
which the value starts and its JSON Pointer, which is *(root)* for the whole:

```
people.json:7: /1/age: expected an integer, found the string "3"
```

Text that is not JSON is a fault, and so is a key that appears twice in an object.
YAML is not read: a schema in YAML is exit 2, and so is a document named _.yaml_ or
_.yml_ that is not JSON.

A value that fits no branch of an *anyOf* or a *oneOf* gets the faults of the
nearest branch alone: the one of the right type, whose constants it matches, and
with the fewest other faults. If it matches the type or the constant of none, one
fault lists those that would do.

## A stream

Otherwise stdin is a stream of events that ends in a *result*, and it is forwarded
to stdout. The schema is _SCHEMA_, else that of the last *options* event that has
one; *null* there withdraws it.

The result's *output* is checked as it is if it is not a string, if the stream has
a schema, or if *verified* lists one. Otherwise it is the model's text, and is read
as JSON: all of it, or the contents of its only code fence.

If it is valid, the result goes out with the parsed value as *output*, and with
*{"kind":"schema"}* in *verified*. If not, a failed result with the code
*STRUCTURED_OUTPUT_INVALID* takes its place. A result that had already failed is
forwarded unchanged.

# OPTIONS

*--document*
	Check plain JSON, one document a file.

*--lines*
	Check plain JSON, one document a line.

*--draft* *4*|*6*|*7*|*2019-09*|*2020-12*
	The draft of a schema without *$schema*. A file without one that is reached by a
	reference has the draft of the schema that refers to it.

*--resolve* _URI-PREFIX_=_DIR_
	Read a reference that starts with _URI-PREFIX_ from the rest of its path under
	_DIR_, which it cannot leave. Repeatable; the longest prefix wins.

*--assert-format*
	Hold strings to their *format*, which is otherwise only a note. Known in every
	draft are date, time, date-time, duration, email, idn-email, hostname,
	idn-hostname, ipv4, ipv6, uri, uri-reference, iri, iri-reference, uri-template,
	uuid, json-pointer, relative-json-pointer and regex. Any other passes. Host names
	and mail addresses need libidn2.

*--output* *text*|*basic*
	With *basic*, write one line of JSON a document to stdout, in the specification's
	basic output format, in place of the faults on stderr. The report also has *file*
	and *line*, and each error a *line*. Annotations are not reported. For plain JSON
	only.

*--help*, *--version*
	Print the options, or the version.

# SCHEMAS

*References.* A reference is looked up among the identifiers of the schema, the
official metaschemas, the *--resolve* prefixes, and then the files around the
schema. A file whose *$id* is _https://example.com/a.json_ finds
_https://example.com/b.json_ as _b.json_ beside it. If a file is missing, its name
with *.json* added is tried. A schema that came in a stream reads no file except
through *--resolve*. References and patterns in definitions that nothing uses are
not looked at.

*Metaschemas.* *$schema* may name a metaschema of your own, found in the same way.
Its *$vocabulary* selects the keywords, and may turn formats on. A required
vocabulary that is not an official one is an error.

*Numbers* are compared exactly, on their text: 0.3 is a multiple of 0.1, and
9007199254740993 is not 9007199254740992.

*Patterns* are those of ECMA-262 with the *u* flag, matched by PCRE2. Syntax that
only PCRE2 has, such as *(?i)*, keeps its meaning there. A lookbehind of unbounded
length is refused, and before PCRE2 10.43 so is any whose length varies.

*dependencies*, *definitions* and *$defs* work in every draft. *contentEncoding*,
*contentMediaType* and *contentSchema* are never asserted.

Of the JSON Schema Test Suite it passes all 4,942 required tests, all 2,741 of formats,
and 640 of the 644 other optional ones. Those four want draft 7's content asserted.

# LIMITS

Past these, the schema or the document is refused with exit 2. A refusal is never
a verdict.

- A document, a line or a schema file: 256 MiB, nested 512 levels deep.
- References that come back to a subschema without stepping into the value are a
  cycle. A chain of them may be 2,048 long, and 6,000 subschemas may apply within
  each other.
- The patterns of one document may take 20 million steps beyond a single pass of
  each over its string, and one match may take 256 MiB.
- A document may take 10 million steps beyond four for each pair of a subschema and
  a value. After this limit or the last, *--lines* leaves the rest of that file.
- A schema may have 10,000 files and 1,024 combinations of dynamic anchors, and a
  *multipleOf* 200 significant digits.

At most 1,000 faults are shown for one document. Exponents are told apart up to 36
digits.

# EXIT STATUS

*0*
	Everything is valid.

*1*
	A plain document is invalid.

*2*
	A bad flag, a bad or missing schema, a file that cannot be read, a malformed
	event, or a limit. The other files are still checked, and 2 outranks 1.

*4*
	The stream's answer is invalid, the stream does not end in a result, or stdout
	cannot be written.

A stream that ends in a failed result gives that result's exit code.

# EXAMPLES

Check configuration files against a schema whose references are kept in a folder:

```
agent-validate --document --resolve https://example.com/schemas/=vendor/schemas \\
	service.schema.json deploy/*.json
```

List the lines of a data set that are invalid:

```
agent-validate --lines --output basic person.schema.json people.jsonl |
	jq 'select(.valid | not) | .line'
```

Hold an answer to a schema that the model is not shown:

```
agent-prompt task.txt | agent-run | agent-validate strict.json | agent-render
```

# SEE ALSO

*agentpipe*(7), *agent-prompt*(1), *agent-run*(1), *agent-render*(1)
