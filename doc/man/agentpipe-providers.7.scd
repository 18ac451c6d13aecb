agentpipe-providers(7)

# NAME

agentpipe-providers - models, their servers, their keys and their prices

# DESCRIPTION

A model is named _PROVIDER_/_NAME_. A provider is a set of facts about a server: its
API, its base URL and where its key comes from. The built-in providers are called
presets. *agentpipe-config*(5) describes how to change one, or add your own.

agentpipe speaks four APIs: *chat* (OpenAI's Chat Completions), *responses*
(OpenAI's Responses), *anthropic* (Messages) and *gemini*. No hosted service has
been tried live; see TESTING.

# PRESETS

[[ *Provider*
:[ *API*
:[ *Key variable*
|  compat
:  chat
:  none
|  openai
:  responses
:  OPENAI_API_KEY
|  anthropic
:  anthropic
:  ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN
|  gemini
:  gemini
:  GEMINI_API_KEY, GOOGLE_API_KEY
|  ollama
:  chat
:  OLLAMA_API_KEY (optional)
|  llamacpp
:  chat
:  LLAMA_API_KEY (optional)
|  vllm
:  chat
:  VLLM_API_KEY (optional)
|  openrouter
:  chat
:  OPENROUTER_API_KEY
|  deepseek
:  chat
:  DEEPSEEK_API_KEY
|  groq
:  chat
:  GROQ_API_KEY
|  minimax
:  chat
:  MINIMAX_API_KEY
|  kimi
:  chat
:  MOONSHOT_API_KEY
|  xai
:  responses
:  XAI_API_KEY
|  mistral
:  chat
:  MISTRAL_API_KEY
|  bedrock
:  by model
:  see CLOUDS
|  vertex
:  by model
:  see CLOUDS
|  azure
:  by model
:  see CLOUDS

*compat* is any Chat Completions server, whose URL you give. The others have these
base URLs:

```
openai      https://api.openai.com/v1
anthropic   https://api.anthropic.com/v1
gemini      https://generativelanguage.googleapis.com/v1
ollama      http://127.0.0.1:11434/v1
llamacpp    http://127.0.0.1:8080/v1
vllm        http://127.0.0.1:8000/v1
openrouter  https://openrouter.ai/api/v1
deepseek    https://api.deepseek.com
groq        https://api.groq.com/openai/v1
minimax     https://api.minimax.io/v1
kimi        https://api.moonshot.ai/v1
xai         https://api.x.ai/v1
mistral     https://api.mistral.ai/v1
```

*gemini* uses _/v1beta_ for a model whose name ends in *-latest*. *openai* also
sends *OPENAI_ORG_ID* and *OPENAI_PROJECT_ID*.

Ollama cuts a long prompt without reporting it. So agentpipe asks Ollama for its
context window, and compacts the conversation or fails instead.

# CLOUDS

*bedrock/*_NAME_
	The region is *AWS_REGION* or *AWS_DEFAULT_REGION*. The credential is
	*AWS_BEARER_TOKEN_BEDROCK*, or else *AWS_ACCESS_KEY_ID*,
	*AWS_SECRET_ACCESS_KEY* and *AWS_SESSION_TOKEN*. For an AWS profile, SSO or
	an instance's role, set the provider's *key_command* to
	*aws configure export-credentials*.

	A name such as *us.anthropic.claude-sonnet-5-6* goes to the
	*bedrock-runtime* host. A name that starts with *anthropic.*, or with
	*openai.gpt-* and a digit, goes to *bedrock-mantle*. Claude uses the
	*anthropic* API, GPT uses *responses*, and other models use *chat*. A model
	that has only InvokeModel or Converse does not work.

*vertex/*_NAME_
	The project is *GOOGLE_CLOUD_PROJECT*, and the location is
	*GOOGLE_CLOUD_LOCATION* (default *global*). For Claude,
	*ANTHROPIC_VERTEX_PROJECT_ID* and *CLOUD_ML_REGION* are tried first. The
	credential is *GOOGLE_OAUTH_ACCESS_TOKEN*, or else a token from *gcloud*,
	which uses *GOOGLE_APPLICATION_CREDENTIALS* if that is set.

*azure/*_DEPLOYMENT_
	The server is *AZURE_OPENAI_ENDPOINT*. The credential is
	*AZURE_OPENAI_API_KEY*, or an Entra token in *AZURE_OPENAI_AD_TOKEN*.

	A name that contains *claude* goes to the Foundry resource in
	*ANTHROPIC_FOUNDRY_RESOURCE*. Its credential is *ANTHROPIC_FOUNDRY_API_KEY*,
	or an Entra token in *ANTHROPIC_FOUNDRY_AUTH_TOKEN*.

agentpipe asks no metadata server for a credential, and runs *gcloud* with those
look-ups turned off. To use a Google machine's own service account, set
*CLOUDSDK_CORE_CHECK_GCE_METADATA=true*. A malformed region or project is exit 3.

# KEYS

A run uses the first of these keys. If there is none and the provider needs one, the
run exits with 3.

. *AGENT_API_KEY*.
. The provider's own variable.
. The first line that the provider's *key_command* prints. *sh* runs the command in
  _/_, outside the sandbox, with no stdin, no terminal and no provider's key. It is
  run again if the server rejects the key, once for each request.
. For *bedrock*, the AWS keys in the environment.
. The provider's entry in _$XDG_CONFIG_HOME/agentpipe/keys.json_, as in
  *{"openai": "KEY"}*. *agent-exec login* writes this file. It is refused if group
  or others have any access to it.

Tools get no provider's key variable. The key is replaced by *[hidden key]* in
errors and traces. If it has 16 characters or more, it is also replaced in replies,
tool results and sessions. A call that holds this mask is not run. A prompt is
forwarded and sent as it is.

A password or key in the base URL is masked too. In a run that uses a cloud, that
cloud's general credentials, such as *AWS_SECRET_ACCESS_KEY*, are treated like the
key, except that the *key_command* gets them.

# WHERE A KEY IS SENT

A provider's own key (any but *AGENT_API_KEY*) and its *headers* go only to that
provider's endpoint, or to a URL that you set for that provider. No redirect is
followed. A run uses the first of these URLs:

. *--base-url*.
. The general URL, which is *AGENT_BASE_URL*, or *base_url* at the top of a config
  file or in a profile.
. *base_url* under the provider's name in the config's *providers*.
. The variable that the provider's own SDK reads, listed below.
. The preset's URL.

The general URL is not tied to a provider, so it gets only *AGENT_API_KEY*. If it
applies and the only key is the provider's own, the run exits with 3 before any
request. Either set *AGENT_API_KEY* for that server, or give the URL in one of the
other ways.

A flag or a profile may choose a provider other than that of your default model.
*AGENT_API_KEY* is then not sent to the new provider's own URL. The general URL is
skipped if you have set a URL for the new provider, or if the config has that
*base_url* beside another provider's *model*. A *--fallback-model* of another
provider uses only that provider's own URL and key. To use several providers, keep
each one's URL under *providers*.

These variables mean what they do in the SDKs. The path in parentheses is added to
the URL, unless it is already there.

*openai*
	*OPENAI_BASE_URL*, which must include _/v1_.

*anthropic*
	*ANTHROPIC_BASE_URL* (_/v1_).

*gemini*
	*GOOGLE_GEMINI_BASE_URL* (_/v1_).

*groq*
	*GROQ_BASE_URL* (_/openai/v1_).

*azure*
	*AZURE_OPENAI_ENDPOINT* (_/openai/v1_), or for Claude
	*ANTHROPIC_FOUNDRY_BASE_URL* (_/v1_).

*bedrock*
	For Claude on *bedrock-runtime*, *ANTHROPIC_BEDROCK_BASE_URL* or
	*AWS_ENDPOINT_URL_BEDROCK_RUNTIME* (_/anthropic/v1_). For Claude on
	*bedrock-mantle*, *ANTHROPIC_BEDROCK_MANTLE_BASE_URL* (_/v1_). For other
	models, *AWS_BEDROCK_BASE_URL*, and on *bedrock-runtime* also
	*AWS_ENDPOINT_URL_BEDROCK_RUNTIME* (_/openai/v1_).

*vertex*
	*GOOGLE_VERTEX_BASE_URL* (_/v1beta1/projects/..._), or for Claude
	*ANTHROPIC_VERTEX_BASE_URL* (_/projects/..._).

# CI WITHOUT A STORED KEY

The script _contrib/examples/oidc/oidc-key_ exchanges the OIDC token of a GitHub
Actions job for a short-lived key. The _config.json_ beside it makes the script each
provider's *key_command*. It needs curl, jq, and the job permission
*id-token: write*. Install both files outside the workspace, because the script runs
outside the sandbox, and runs again when its key expires. It reads these variables:

*bedrock*
	*AWS_ROLE_ARN* and *AWS_REGION*.

*vertex*
	*GOOGLE_WORKLOAD_IDENTITY_PROVIDER*, in this form:

	```
	projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME
	```

*azure*
	*AZURE_TENANT_ID* and *AZURE_CLIENT_ID*.

*anthropic*
	*ANTHROPIC_FEDERATION_RULE_ID* and *ANTHROPIC_ORGANIZATION_ID*; optionally
	*ANTHROPIC_SERVICE_ACCOUNT_ID*, *ANTHROPIC_WORKSPACE_ID* and
	*OIDC_AUDIENCE*.

*openai*
	*OPENAI_IDENTITY_PROVIDER_ID* and *OPENAI_SERVICE_ACCOUNT_ID*; optionally
	*OIDC_AUDIENCE*.

# PRICES AND CONTEXT WINDOWS

A reply's cost is what the provider states, or else its tokens at the model's price.
*--price* sets the price for one run, and *prices* in *agentpipe-config*(5) sets it
for all runs. Otherwise the price and the context window come from a built-in list.

A cloud's or a gateway's name for a model of Anthropic, OpenAI, Google or xAI uses
the entry of the original model. Bedrock and Vertex are taken to cost 10% more
outside their global endpoints, and GovCloud 20% more. Azure's regional surcharges
are not counted.

A hosted model that is not in the list causes one warning, and is given a window of 200,000
tokens, or 128,000 with the *chat* API. A local server gets neither the warning nor
a window.

_contrib/update-prices.py_ makes the built-in list, _lib/provider/prices.json_, from
three MIT-licensed lists: Pydantic's genai-prices 0.4.2, BerriAI's LiteLLM 1.115.1
and pi-ai 1.11.0. It keeps a price where two of them agree, or where only pi-ai has
the model yet. These are list prices, and DeepSeek's are those of its peak hours, so
your bill may differ.

# WHAT EACH API IS SENT

The levels of *--effort* are *none*, *minimal*, *low*, *medium*, *high*, *xhigh* and
*max*. For a model that takes a number of tokens in place of a level, low, medium
and high are 2,048, 8,192 and 24,576 tokens, and at most half of
*--max-output-tokens*. A model that reasons is asked for summaries of its reasoning.

The APIs refuse *anyOf*, *oneOf* and *allOf* at the root of a tool's schema, so
those choices are merged into one object.

*chat*
	It takes every level of effort. The server caches prompts by itself.
	Reasoning is sent back as *reasoning_content*, *reasoning_details* or a
	*<think>* block. An image in a tool's result is sent in a user message after
	the result; the other APIs take it inside the result. To be enforced, an
	answer's schema must have closed objects with all keys required.

*responses*
	It takes every level of effort. Requests carry a *prompt_cache_key* that is
	derived from the task. Reasoning is sent back as whole items. *openai* is
	told to store nothing. The rule for schemas is that of *chat*.

*anthropic*
	It takes the levels from low to max. Replies are capped at 64,000 tokens by
	default; the other APIs use the server's cap. The system prompt and the last
	two turns are marked for caching, for an hour once a step has taken five
	minutes. Reasoning is sent back as signed and redacted blocks. To be
	enforced, a schema must have closed objects, no bounds and no recursion. A
	reply that ends in *pause_turn* is continued by the next step.

*gemini*
	It takes the levels from minimal to xhigh. The server caches prompts by
	itself. Reasoning is sent back as thought signatures. To be enforced, a
	schema must have no *pattern*, no *const* and no recursion.

# CHANGING PROVIDER

A session can go on with any provider. For every API but *chat*, call ids are made
unique and portable, and empty messages are left out. A call that has no result is
reported to the model as interrupted.

Reasoning is sent back only to the provider that produced it. Claude's reasoning is
bound to everything before it, so a compaction drops it. If a server refuses
reasoning, as it may after a change of tools or model, the request is repeated
without any.

# THE LOCAL MODEL

In the source tree, *contrib/with-model COMMAND* runs a command with a model that
needs no account. If *AGENT_MODEL* is set, or your config file has a *model*, it
uses that model and downloads nothing.

Otherwise it starts llama.cpp's *llama-server* on a free loopback port with a random
key, and sets *AGENT_MODEL*, *AGENT_BASE_URL*, *AGENT_API_KEY* and *no_proxy*. The
kernel kills the server when the command ends, however it ends. The exit status is
the command's, or 3 if no model could be started.

*llama-server* comes from *PATH*, or else from conda-forge. conda-forge's x86-64
build uses no AVX outside its BLAS, so a server that is compiled for your processor
is faster.

The model is HuggingFaceTB/SmolLM3-3B (Apache-2.0), from Hugging Face or the mirror
in *HF_ENDPOINT*. Converting it takes 10 GB of disk for a while. It runs with 8-bit
weights, 8,192 tokens of context, replies of at most 1,024 tokens, temperature 0 and
no reasoning. Its chat template, _contrib/local-model/smollm3-3b.jinja_, allows one
tool call in each reply.

The files are kept in _$XDG_CACHE_HOME/agentpipe/local-model_, which you can delete
when no server is running. _llama-server.log_ there is the latest server's log. To
use another model, replace the _.gguf_ file.

*make demo* has this model fix a wrong _average.py_ in a temporary workspace. It
succeeds only if the model read the program and saw it print the right number, and
if the changed function is right for other numbers too. *contrib/demo/run FILE*
keeps the stream.

*make check-live* runs the tests that need a real model, in about eight minutes on
two cores. Any change to the system prompt or to a tool's description can change
what so small a model does. That is why *make check* leaves these tests out. When
one fails, read the transcript that it prints before you suspect the code.

# TESTING

*make check* runs all four APIs against a scripted server. *make check-interop*
requires our requests to compile against the types of the providers' SDKs, and the
SDKs to read the scripted replies as we do. They are *openai* 7.79.0,
*@anthropic-ai/sdk* 1.25.0 and *@google/genai* 3.6.1. *make check-live* runs *chat*
against llama-server. It also runs one call, its result and the answer through
*responses* and *anthropic*, but nothing through *gemini*.

These tests cannot show what only a real service checks: signatures, cache hits and
the limits on schemas. What the presets say about hosted services comes from their
SDKs and from users' reports.

For the clouds, our hosts, paths, credentials, AWS signatures and OIDC exchanges are
compared on loopback with those of the providers' Python clients. No client checks
the path of Claude on *bedrock-runtime*, the Entra exchange, or the *xai* and
*mistral* presets. No real account, role or federation has been tried.

# SEE ALSO

*agent-run*(1), *agent-exec*(1), *agentpipe-config*(5)
