agent-validate(1)

# NAME

agent-validate - check a stream's answer, or plain JSON, against a JSON Schema

# SYNOPSIS

*agent-validate* [_OPTION_]... [_SCHEMA_]

*agent-validate* *--document*|*--lines* [_OPTION_]... _SCHEMA_ [_FILE_]...

# DESCRIPTION

*agent-validate* implements JSON Schema drafts 4, 6, 7, 2019-09 and 2020-12. It uses
the draft that *$schema* names, or else that of *--draft*, or else 2020-12. A schema
is checked against its metaschema before it is used. Nothing is ever fetched from
the network.

## Plain JSON

With *--document*, each _FILE_ is one document. With *--lines*, each line is one
document, and blank lines are skipped. Stdin is read for *-*, or when there is no
_FILE_. A byte order mark and CRLF are accepted. Memory use is at most ten times the
size of the largest document, plus the schema and the report.

A valid document prints nothing. Each error is one line on stderr. It gives the line
on which the value starts, and the value's JSON Pointer, or *(root)* for the whole
document:

```
people.json:7: /1/age: expected an integer, found the string "3"
```

Text that is not JSON is an error, and so is a key that appears twice in an object.
YAML is not read. A schema in YAML is exit 2, and so is a document named _.yaml_ or
_.yml_ that is not JSON.

If a value matches no branch of an *anyOf* or a *oneOf*, only the errors of the
nearest branch are shown. That is the branch with the right type and matching
constants that has the fewest other errors. If no branch has the right type or
constant, a single error lists the ones that would be accepted.

## A stream

Without *--document* or *--lines*, stdin is a stream of events that ends in a
*result*, and it is forwarded to stdout. The schema is _SCHEMA_, or else that of the
last *options* event that has one. A *null* schema in such an event withdraws the
earlier one. Unlike *agent-run*(1), this filter does not ask the model to correct
its answer.

The result's *output* is validated as it is if it is not a string, if the stream has
a schema, or if *verified* lists a schema. Otherwise it is the model's text, and is
first parsed as JSON: either all of it, or the contents of its only code fence.

If the answer is valid, the result is written with the parsed value as its *output*,
and with *{"kind":"schema"}* in *verified*. If it is not, a failed result with the
code STRUCTURED_OUTPUT_INVALID is written instead. A result that had already failed
is forwarded unchanged.

# OPTIONS

*--document*
	Validate plain JSON, with one document in each file.

*--lines*
	Validate plain JSON, with one document on each line.

*--draft* *4*|*6*|*7*|*2019-09*|*2020-12*
	Use this draft for a schema without *$schema*. A referenced file without
	*$schema* has the draft of the schema that refers to it.

*--resolve* _URI-PREFIX_=_DIR_
	For a reference that starts with _URI-PREFIX_, read the file that the rest
	of its path names under _DIR_. The path cannot leave _DIR_. The option may
	be repeated, and the longest matching prefix is used.

*--assert-format*
	Require strings to match their *format*, which is otherwise only an
	annotation. In every draft, the known formats are date, time, date-time,
	duration, email, idn-email, hostname, idn-hostname, ipv4, ipv6, uri,
	uri-reference, iri, iri-reference, uri-template, uuid, json-pointer,
	relative-json-pointer and regex. Any other format passes. Host names and
	mail addresses need libidn2.

*--output* *text*|*basic*
	With *basic*, write a line of JSON to stdout for each document, in place of
	the errors on stderr. The line is in the specification's basic output
	format, with *file* and *line* added, and a *line* in each error.
	Annotations are not reported. This option is only for plain JSON.

*--help*, *--version*
	Print a summary of the options, or the version.

# SCHEMAS

References
	A reference is looked up among the schema's own identifiers, the official
	metaschemas, the *--resolve* prefixes, and then the files around the schema.
	For example, a file whose *$id* is _https://example.com/a.json_ finds
	_https://example.com/b.json_ as _b.json_ in the same directory. If a file is
	missing, its name is tried with *.json* added.

	A schema that came in a stream reads no file except through *--resolve*.
	References and patterns in unused definitions are not checked.

Metaschemas
	*$schema* may name a metaschema of your own, which is found in the same way.
	Its *$vocabulary* selects the keywords, and may turn on the checking of
	formats. It is an error to require a vocabulary that is not an official one.

Numbers
	Numbers are compared exactly, by their text. So 0.3 is a multiple of 0.1,
	and 9007199254740993 is not equal to 9007199254740992.

Patterns
	Patterns are those of ECMA-262 with the *u* flag, and are matched by PCRE2.
	Syntax that only PCRE2 has, such as *(?i)*, keeps its PCRE2 meaning. A
	lookbehind of unbounded length is refused. Before PCRE2 10.43, so is any
	lookbehind whose length varies.

Other keywords
	*dependencies*, *definitions* and *$defs* work in every draft.
	*contentEncoding*, *contentMediaType* and *contentSchema* are never
	asserted.

In the JSON Schema Test Suite, *agent-validate* passes all 4,942 required tests, all 2,741
tests of formats, and 640 of the 644 other optional tests. The remaining four
require draft 7's content keywords to be asserted.

# LIMITS

Beyond these limits, the schema or the document is refused with exit 2. Such a
refusal does not say whether the document is valid.

- A document, a line or a schema file may have 256 MiB, and be nested 512 levels
  deep.
- A chain of references may be 2,048 long, and 6,000 subschemas may apply within
  each other. References that return to a subschema without going deeper into the
  value are refused as a cycle.
- The patterns of one document may take 20 million steps more than a single pass of
  each over its string. One match may use 256 MiB.
- A document may take 10 million steps more than four for each pair of a subschema
  and a value. After this limit or the previous one, *--lines* skips the rest of
  that file.
- A schema may have 10,000 files and 1,024 combinations of dynamic anchors. A
  *multipleOf* may have 200 significant digits.

At most 1,000 errors are shown for one document. Exponents are compared up to 36
digits.

# EXIT STATUS

*0*
	Everything is valid.

*1*
	A plain document is invalid.

*2*
	A flag, a schema or an event is invalid, a file cannot be read, or a limit
	was exceeded. The other files are still checked, and this status takes
	precedence over 1.

*4*
	The stream's answer is invalid, the stream does not end in a result, or
	stdout cannot be written.

A stream that ends in a failed result gives that result's exit code.

# EXAMPLES

Validate configuration files against a schema whose references are kept in a
directory:

```
agent-validate --document --resolve https://example.com/schemas/=vendor/schemas \\
	service.schema.json deploy/*.json
```

List the invalid lines of a data set:

```
agent-validate --lines --output basic person.schema.json people.jsonl |
	jq 'select(.valid | not) | .line'
```

Validate an answer against a schema that the model is not shown:

```
agent-prompt task.txt | agent-run | agent-validate strict.json | agent-render
```

# SEE ALSO

*agentpipe*(7), *agentpipe-checks*(7), *agent-prompt*(1), *agent-run*(1),
*agent-render*(1)
