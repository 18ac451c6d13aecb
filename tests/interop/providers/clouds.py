"""Compares our requests to the clouds with those of the makers' own clients.

Both get the same dummy environment, and choose their own hosts. The HTTPS proxy of both is a server
in this process, which answers for every host. Run it in a network namespace with only loopback.
"""

import contextlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl

import anthropic
import boto3
import openai
from anthropic._cloud_clients.aws import _auth as aws_auth
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google import genai
from google.auth import identity_pool
from google.auth.transport.requests import Request
from google.oauth2.credentials import Credentials as GoogleToken
from openai.providers import bedrock

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tests"))
import model_apis  # noqa: E402

AGENT = shutil.which("agent-run")
TOKEN = "dummy-token-0123456789"
SECRET = "dummy/secret+0123456789abcdefghijklmnopqr"
SESSION = "dummy/session+0123456789=="
AWS = {"AWS_ACCESS_KEY_ID": "ASIADUMMY", "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "eu-west-1"}
TEMPORARY_AWS = AWS | {"AWS_SESSION_TOKEN": SESSION}
BEARER_AWS = {"AWS_BEARER_TOKEN_BEDROCK": TOKEN, "AWS_DEFAULT_REGION": "us-east-2"}
AZURE = {"AZURE_OPENAI_ENDPOINT": "https://mine.openai.azure.com/"}
HOSTS = """*.googleapis.com *.us.rep.googleapis.com *.eu.rep.googleapis.com
    *.eu-west-1.amazonaws.com *.us-east-2.amazonaws.com *.eu-west-1.api.aws *.us-east-2.api.aws
    *.openai.azure.com *.services.ai.azure.com login.microsoftonline.com
    *.openai.com *.anthropic.com *.example.com"""
STS_REPLY = f"""<Credentials><AccessKeyId>ASIADUMMY</AccessKeyId>
    <SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>{SESSION}</SessionToken></Credentials>"""
CREDENTIALS = (
    "authorization",
    "api-key",
    "x-api-key",
    "x-goog-api-key",
    "x-amz-security-token",
    "openai-organization",
    "openai-project",
)
seen = []


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            Handler(inner, self.client_address, self.server)

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        url = f"https://{headers['host']}{self.path}"
        seen.append(SimpleNamespace(url=url, headers=headers, body=body))
        if "ci.example.com" in url:
            reply = json.dumps({"value": "dummy.jwt.value"})
        elif "sts.eu-west-1" in url:
            reply = STS_REPLY
        elif url.endswith("/token"):
            reply = json.dumps({"access_token": TOKEN, "expires_in": 3600})
        else:
            path = self.path.replace(":streamRawPredict", "/messages")
            reply = model_apis.stream({"text": "hello"}, 1, path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply.encode())))
        self.end_headers()
        self.wfile.write(reply.encode())

    do_GET = do_POST


def setUpModule():
    home = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(home.cleanup)
    os.chdir(home.name)
    names = ",".join(f"DNS:{host}" for host in HOSTS.split())
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext"
    )
    subprocess.run([*command.split(), f"subjectAltName={names}"], check=True, capture_output=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain("cert", "key")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    bundles = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
    os.environ.clear()
    os.environ.update(
        dict.fromkeys(bundles, f"{home.name}/cert"),
        HOME=home.name,
        PATH=f"{ROOT}/contrib/examples/oidc:/usr/bin:/bin",
        https_proxy=f"http://127.0.0.1:{server.server_address[1]}",
        AWS_EC2_METADATA_DISABLED="true",
        NO_GCE_CHECK="true",
    )


def ours(model, *flags):
    seen.clear()
    ran = subprocess.run(
        [AGENT, "--model", model, "--no-tools", "--no-session", "--retries", "0", *flags],
        input='{"type": "message", "role": "user", "content": "hé"}\n',
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0 and '"hello"' in ran.stdout, ran.stderr
    return seen[-1]


def theirs(send, *arguments):
    seen.clear()
    # Anthropic's client would keep the AWS credentials of the first environment.
    aws_auth._get_session.cache_clear()
    send(*arguments)
    return seen[-1]


def ask_claude(client, name):
    messages = [{"role": "user", "content": "hi"}]
    client.messages.create(model=name, max_tokens=9, messages=messages, stream=True).close()


def ask_gpt(client, name):
    client.responses.create(model=name, input="hi", stream=True).close()


def ask_chat(client, name):
    client.chat.completions.create(model=name, messages=[], stream=True).close()


def ask_gemini(client, name):
    list(client.models.generate_content_stream(model=name, contents="hi"))


def credentials(request):
    """A signature depends on the body and the time, so only its key and scope are compared."""
    return {k: v.split(",")[0] for k, v in request.headers.items() if k in CREDENTIALS}


def fields(request):
    is_json = request.body.startswith(b"{")
    return json.loads(request.body) if is_json else dict(parse_qsl(request.body.decode()))


class Clouds(unittest.TestCase):
    def assert_alike(self, model, environment, ask, make_client):
        with self.subTest(model=model, environment=environment):
            with mock.patch.dict(os.environ, environment):
                mine, made = ours(model), theirs(ask, make_client(), model.split("/", 1)[1])
            self.assertEqual((mine.url, credentials(mine)), (made.url, credentials(made)))
            self.assertEqual(fields(mine).get("model"), fields(made).get("model"))
            self.assertEqual(
                "anthropic_version" in fields(mine), "anthropic_version" in fields(made)
            )
            if "x-amz-date" in mine.headers:
                self.assert_signed(mine, environment["AWS_SECRET_ACCESS_KEY"])

    def assert_signed(self, request, secret):
        """As AWS would check it: botocore signs the bytes that arrived."""
        parts = dict(p.strip(",").split("=") for p in request.headers["authorization"].split()[1:])
        key, _, region, service, _ = parts["Credential"].split("/")
        signed = {name: request.headers[name] for name in parts["SignedHeaders"].split(";")}
        self.assertLessEqual({h for h in request.headers if h.startswith("x-amz")}, set(signed))
        again = AWSRequest("POST", request.url, signed, request.body)
        again.context["timestamp"] = request.headers["x-amz-date"]
        signer = SigV4Auth(Credentials(key, secret), service, region)
        statement = signer.string_to_sign(again, signer.canonical_request(again))
        self.assertEqual(parts["Signature"], signer.signature(statement, again))

    def test_bedrock(self):
        def runtime():
            return openai.OpenAI(provider=bedrock(endpoint="runtime"))

        def mantle():
            return openai.OpenAI(provider=bedrock())

        for environment in (AWS, TEMPORARY_AWS, BEARER_AWS):
            for name, ask, make_client in (
                ("anthropic.claude-sonnet-5-5", ask_claude, anthropic.AnthropicBedrockMantle),
                ("openai.gpt-6.2-sol", ask_gpt, mantle),
                ("global.openai.gpt-6.2-sol", ask_gpt, runtime),
                ("openai.gpt-oss-120b-1:0", ask_chat, runtime),
            ):
                self.assert_alike(f"bedrock/{name}", environment, ask, make_client)

    def test_claude_on_the_runtime_host(self):
        """Anthropic's client uses InvokeModel there, so its path is not ours."""
        name = "us.anthropic.claude-sonnet-5-5"
        for environment in (TEMPORARY_AWS, BEARER_AWS):
            with mock.patch.dict(os.environ, environment):
                mine = ours(f"bedrock/{name}")
                made = theirs(ask_claude, anthropic.AnthropicBedrock(), name)
            self.assertEqual(mine.url, made.url.split("/model/")[0] + "/anthropic/v1/messages")
            self.assertEqual(credentials(mine), credentials(made))

    def test_signatures_of_unusual_addresses_and_keys(self):
        for url in ("gate.example.com:8443/a%3Ab/c:d", "gate.example.com:443/?b=2&a-b=%2F&a=&b=1"):
            for secret in ("short", "x" * 60, "x" * 61, "x" * 200):
                with mock.patch.dict(os.environ, TEMPORARY_AWS, AWS_SECRET_ACCESS_KEY=secret):
                    request = ours("bedrock/us.anthropic.claude", "--base-url", f"https://{url}")
                self.assert_signed(request, secret)
        self.assertRaises(AssertionError, self.assert_signed, request, "another")

    def test_vertex(self):
        def for_claude():
            return anthropic.AnthropicVertex(access_token=TOKEN)

        def for_gemini():
            # Beside GOOGLE_VERTEX_BASE_URL, the client takes these two only as arguments.
            place = {"project": "mine", "location": os.environ["GOOGLE_CLOUD_LOCATION"]}
            named = place if "GOOGLE_VERTEX_BASE_URL" in os.environ else {}
            return genai.Client(vertexai=True, credentials=GoogleToken(TOKEN), **named)

        gate = "https://gate.example.com"
        for region, more in (
            ("global", {}),
            ("us", {}),
            ("eu", {}),
            ("europe-west4", {}),
            (
                "us-east5",
                {"ANTHROPIC_VERTEX_BASE_URL": f"{gate}/v1", "GOOGLE_VERTEX_BASE_URL": gate},
            ),
        ):
            common = more | {"GOOGLE_OAUTH_ACCESS_TOKEN": TOKEN}
            claude = common | {"ANTHROPIC_VERTEX_PROJECT_ID": "mine", "CLOUD_ML_REGION": region}
            gemini = common | {"GOOGLE_CLOUD_PROJECT": "mine", "GOOGLE_CLOUD_LOCATION": region}
            self.assert_alike("vertex/claude-haiku-4-5@20251001", claude, ask_claude, for_claude)
            self.assert_alike("vertex/gemini-3.8-flash", gemini, ask_gemini, for_gemini)

    def test_azure(self):
        def make_client():
            base_url = AZURE["AZURE_OPENAI_ENDPOINT"] + "openai/v1"
            return openai.AzureOpenAI(base_url=base_url, api_version="v1")

        for variable in ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
            with mock.patch.dict(os.environ, AZURE | {variable: TOKEN}):
                mine, made = (
                    ours("azure/gpt-6.2-sol"),
                    theirs(ask_gpt, make_client(), "gpt-6.2-sol"),
                )
            # The v1 API needs no version, but this client always sends one.
            self.assertEqual(mine.url + "?api-version=v1", made.url)
            self.assertEqual(credentials(mine), credentials(made))

    def test_foundry(self):
        def with_token():
            return anthropic.AnthropicFoundry(azure_ad_token_provider=lambda: TOKEN)

        name = "claude-sonnet-5-5"
        for place in (
            {"ANTHROPIC_FOUNDRY_RESOURCE": "mine"},
            {"ANTHROPIC_FOUNDRY_BASE_URL": "https://gate.example.com/anthropic/"},
        ):
            environment = place | {"ANTHROPIC_FOUNDRY_AUTH_TOKEN": TOKEN}
            self.assert_alike(f"azure/{name}", environment, ask_claude, with_token)
            with mock.patch.dict(os.environ, place, ANTHROPIC_FOUNDRY_API_KEY=TOKEN):
                mine = ours(f"azure/{name}")
                made = theirs(ask_claude, anthropic.AnthropicFoundry(), name)
            # The client sends the key in two headers, of which the service reads x-api-key.
            self.assertEqual(credentials(mine) | {"api-key": TOKEN}, credentials(made))

    def test_makers_variables(self):
        account = {"OPENAI_API_KEY": TOKEN, "OPENAI_ORG_ID": "org-1", "OPENAI_PROJECT_ID": "proj_2"}
        self.assert_alike("openai/gpt-6.2-sol", account, ask_gpt, openai.OpenAI)
        gateway = {"ANTHROPIC_AUTH_TOKEN": TOKEN, "ANTHROPIC_BASE_URL": "https://gate.example.com"}
        self.assert_alike("anthropic/claude-opus-5-6", gateway, ask_claude, anthropic.Anthropic)

    def exchange(self, model, environment):
        """Runs a recipe. Returns its exchange of tokens, and the request to the model."""
        job = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": "https://ci.example.com/id?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "dummy-job-0123456789",
        }
        with mock.patch.dict(os.environ, environment | job):
            ours(model, "--config", f"{ROOT}/contrib/examples/oidc/config.json")
        identity, exchange, request = seen
        self.assertIn("?api-version=2.0&audience=", identity.url)
        self.assertEqual(identity.headers["authorization"], "Bearer dummy-job-0123456789")
        if model.startswith("bedrock/"):
            self.assert_signed(request, SECRET)
            self.assertEqual(request.headers["x-amz-security-token"], SESSION)
        else:
            self.assertEqual(credentials(request), {"authorization": f"Bearer {TOKEN}"})
        seen.clear()
        return exchange, request

    def assert_same_exchange(self, mine):
        self.assertEqual((mine.url, fields(mine)), (seen[0].url, fields(seen[0])))

    def test_oidc_aws(self):
        role = "arn:aws:iam::123456789012:role/ci"
        mine, _ = self.exchange(
            "bedrock/us.claude", {"AWS_ROLE_ARN": role, "AWS_REGION": "eu-west-1"}
        )
        # The scripted reply is only a part of a real one.
        with contextlib.suppress(KeyError):
            boto3.client("sts", region_name="eu-west-1").assume_role_with_web_identity(
                RoleArn=role, RoleSessionName="agentpipe", WebIdentityToken="dummy.jwt.value"
            )
        self.assert_same_exchange(mine)

    def test_oidc_google(self):
        pool = "projects/1/locations/global/workloadIdentityPools/ci/providers/github"
        environment = {"GOOGLE_WORKLOAD_IDENTITY_PROVIDER": pool, "GOOGLE_CLOUD_PROJECT": "mine"}
        mine, _ = self.exchange("vertex/gemini-3.8-flash", environment)
        identity_pool.Credentials(
            audience=f"//iam.googleapis.com/{pool}",
            subject_token_type="urn:ietf:params:oauth:token-type:jwt",
            subject_token_supplier=SimpleNamespace(get_subject_token=lambda *_: "dummy.jwt.value"),
            scopes=["https://www.googleapis.com/auth/cloud-platform"],
        ).refresh(Request())
        self.assert_same_exchange(mine)

    def test_oidc_entra(self):
        """No client of Microsoft's is compared here."""
        environment = AZURE | {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client"}
        mine, _ = self.exchange("azure/gpt-6.2-sol", environment)
        self.assertEqual(mine.url, "https://login.microsoftonline.com/tenant/oauth2/v2.0/token")
        self.assertEqual(fields(mine)["client_assertion"], "dummy.jwt.value")

    def test_oidc_anthropic(self):
        environment = {"ANTHROPIC_FEDERATION_RULE_ID": "rule", "ANTHROPIC_ORGANIZATION_ID": "org"}
        mine, request = self.exchange("anthropic/claude-opus-5-6", environment)
        with mock.patch.dict(os.environ, environment, ANTHROPIC_IDENTITY_TOKEN="dummy.jwt.value"):
            ask_claude(anthropic.Anthropic(), "claude-opus-5-6")
        self.assert_same_exchange(mine)
        for one, other in zip((mine, request), seen, strict=True):
            self.assertEqual(one.headers["anthropic-beta"], other.headers["anthropic-beta"])

    def test_oidc_openai(self):
        environment = {"OPENAI_IDENTITY_PROVIDER_ID": "idp", "OPENAI_SERVICE_ACCOUNT_ID": "account"}
        mine, _ = self.exchange("openai/gpt-6.2-sol", environment)
        identity = {
            "identity_provider_id": "idp",
            "service_account_id": "account",
            "provider": {"token_type": "jwt", "get_token": lambda: "dummy.jwt.value"},
        }
        ask_gpt(openai.OpenAI(workload_identity=identity), "gpt-6.2-sol")
        self.assert_same_exchange(mine)


if __name__ == "__main__":
    unittest.main()
