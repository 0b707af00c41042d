"""Each source of credentials, against a store that admits only the keys that the test's account issued."""

import json
import shlex
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest
from support.aws import Account, authorization, sts_error, web_token
from support.binary import Tonnage
from support.gateway import Gateway, assert_round_trip, write_model
from support.mock import Ending, Mock, Reply, no_reply

ROLE = "arn:aws:iam::123456789012:role/exporter"
GITHUB = "token.actions.githubusercontent.com"
SUBJECT = "repo:pytorch@21003710/executorch@463303632:pull_request"
GITHUB_TOKEN = web_token(iss=f"https://{GITHUB}", sub=SUBJECT, aud="sts.amazonaws.com")
PACK_SIZE = 10 * 2**20  # in a small push


@dataclass
class Cloud:
    account: Account
    gateway: Gateway
    sts: Mock
    tonnage: Tonnage  # has no credentials

    def write(self, name, contents):
        path = Path(self.tonnage.env["HOME"], ".aws", name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(contents)
        return path

    def push(self, code=0, size=1000, **variables):
        """Returns what was printed, which must hold no secret."""
        write_model(self.tonnage.cwd / "model.bin", size)
        result = self.tonnage.with_env(**variables)("push", "model", "model.bin", code=code)
        printed = result.stdout + result.stderr
        for keys in self.account.issued.values():
            assert keys.secret_key not in printed
            assert keys.token not in printed
        assert not any(part in printed for part in GITHUB_TOKEN.split("."))
        return printed

    def signers(self):
        """The owners of the keys that the store has seen."""
        return {self.account.signer_of(request).owner for request in self.gateway.requests}

    def expire_keys_at_first_pack(self, then=lambda: None):
        def respond(request):
            keys = self.account.signer_of(request)
            if len(request.body) > PACK_SIZE // 2 and keys is next(iter(self.account.issued.values())):
                then()
                keys.expire()
            return self.account.refusal(request)

        self.gateway.intercept(respond)


@pytest.fixture
def cloud(gateway, serve):
    account = Account()
    gateway.intercept(account.refusal)
    sts = serve(account.sts)
    tonnage = gateway.tonnage.with_env(
        AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, AWS_ENDPOINT_URL_STS=sts.url
    )
    return Cloud(account, gateway, sts, tonnage)


@pytest.fixture
def github(serve):
    """The variables of a job with `id-token: write`."""

    def respond(request):
        expected = ("Bearer request-token", {"api-version": "2.0", "audience": "sts.amazonaws.com"})
        if (request.headers["authorization"], request.query) != expected:
            return Reply(403)
        return Reply(body=json.dumps({"value": GITHUB_TOKEN}).encode())

    return {
        "AWS_ROLE_ARN": ROLE,
        "ACTIONS_ID_TOKEN_REQUEST_URL": serve(respond).url + "/token?api-version=2.0",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "request-token",
    }


def instance_metadata(account):
    def respond(request):
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return (
                Reply(body=b"session")
                if request.headers["x-aws-ec2-metadata-token-ttl-seconds"]
                else Reply(400)
            )
        if request.headers["x-aws-ec2-metadata-token"] != "session":
            return Reply(401)
        role = request.path.removeprefix("/latest/meta-data/iam/security-credentials/")
        if role == "runner":
            return Reply(body=account.issue("instance").json("Token", Code="Success").encode())
        return Reply(404) if role else Reply(body=b"runner")

    return respond


def on_instance(mock):
    return {"AWS_EC2_METADATA_DISABLED": None, "AWS_EC2_METADATA_SERVICE_ENDPOINT": mock.url + "/"}


def test_sources_are_tried_in_order(cloud, github, serve):
    issue = cloud.account.issue
    cloud.account.trusted_tokens.add(GITHUB_TOKEN)
    container = serve(lambda _: Reply(body=issue("container").json("Token").encode()))
    sources = {
        "environment": issue("environment").env,
        ROLE: github,
        "file": {"AWS_SHARED_CREDENTIALS_FILE": cloud.write("keys", "[default]\n" + issue("file").ini)},
        "config": {"AWS_CONFIG_FILE": cloud.write("settings", "[default]\n" + issue("config").ini)},
        "container": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": container.url},
        "instance": on_instance(serve(instance_metadata(cloud.account))),
    }
    for first in list(sources):
        cloud.gateway.requests.clear()
        cloud.push(**{name: value for variables in sources.values() for name, value in variables.items()})
        assert cloud.signers() == {first}
        del sources[first]


def test_a_profile_gives_keys_region_and_endpoint(cloud):
    others = cloud.account.issue("other").ini
    cloud.write(
        "credentials", f"[default]\n{others}\r\n; a comment\r\n[ci]\r\n{cloud.account.issue('ci').ini}"
    )
    cloud.write(
        "config",
        f"[profile  ci]  # a comment\nREGION=eu-north-1\n# region = us-west-2\nservices = local\n"
        f"endpoint_url = {cloud.sts.url}\n"
        f"[services local]\ns3 =\n  endpoint_url = {cloud.gateway.mock.url}\n",
    )
    # Should the profile's endpoint be missed, the proxy keeps the request from going to AWS.
    cloud.push(AWS_PROFILE="ci", AWS_REGION=None, AWS_ENDPOINT_URL=None, HTTPS_PROXY=cloud.sts.url)
    assert cloud.signers() == {"ci"}
    assert {authorization(request)["region"] for request in cloud.gateway.requests} == {"eu-north-1"}


def test_roles_are_assumed_in_a_chain(cloud):
    cloud.write("credentials", "[user]\n" + cloud.account.issue("user").ini)
    cloud.write(
        "config",
        f"[default]\nrole_arn = {ROLE}\nsource_profile = hop\nexternal_id = a&b c\nduration_seconds = 900\n"
        f"role_session_name = nightly\n[profile hop]\nrole_arn = {ROLE}-hop\nsource_profile = user\n",
    )
    cloud.push()
    assert cloud.signers() == {ROLE}
    assert [cloud.account.signer_of(request).owner for request in cloud.sts.requests] == [
        "user",
        f"{ROLE}-hop",
    ]
    asked = {"ExternalId": "a&b c", "DurationSeconds": "900", "RoleSessionName": "nightly"}
    assert asked.items() <= cloud.sts.requests[-1].form.items()


def test_a_role_is_assumed_with_the_instances_keys(cloud, serve):
    cloud.write("config", f"[default]\nrole_arn = {ROLE}\ncredential_source = Ec2InstanceMetadata\n")
    cloud.push(**on_instance(serve(instance_metadata(cloud.account))))
    assert cloud.signers() == {ROLE}


@pytest.mark.parametrize(
    ("config", "code", "message"),
    [
        ("[profile other]", 2, "there is no profile 'ci'"),
        (f"[profile ci]\nrole_arn = {ROLE}\nsource_profile = ci", 2, "in a circle: ci -> ci"),
        (f"[profile ci]\nrole_arn = {ROLE}", 5, "no credentials to assume its role with"),
        (f"[profile ci]\nrole_arn = {ROLE}\ncredential_source = Enviroment", 2, "did you mean 'Environment'"),
        (f"[profile ci]\nrole_arn = {ROLE}\nweb_identity_token_file = gone", 5, "'gone': No such file"),
        (
            f"[profile ci]\nrole_arn = {ROLE}\nsource_profile = ci\n"
            "aws_access_key_id = a\naws_secret_access_key = b",
            5,
            "Not authorized to perform sts:AssumeRole",
        ),
        ("[profile ci]\naws_access_key_id = a", 5, "lack the secret access key"),
        ("[profile ci]\nsso_session = work", 5, "aws configure export-credentials"),
        ("[profile ci]\ncredential_process = no-such-program", 5, "'no-such-program', did not start"),
        ("[profile ci]\ncredential_process = sh -c 'echo locked >&2; exit 3'", 5, "exited with 3: locked"),
        ("[profile ci]\ncredential_process = echo hello", 5, "did not give a JSON object"),
        ("[profile ci]\ncredential_process = echo 'hello", 2, "unclosed quote"),
    ],
)
def test_a_broken_profile_is_explained(cloud, config, code, message):
    cloud.write("config", config)
    assert message in cloud.push(code, AWS_PROFILE="ci")
    assert cloud.gateway.requests == []


def test_a_credential_process_runs_without_a_shell(cloud):
    keys = cloud.write("it's $HOME; *", cloud.account.issue("process").json("SessionToken", Version=1))
    cloud.write("config", f"[default]\ncredential_process = cat  {shlex.quote(str(keys))}\n")
    cloud.push()
    assert cloud.signers() == {"process"}


@pytest.mark.parametrize("named_by", ["variables", "profile"])
def test_a_web_identity_file(cloud, named_by):
    cloud.account.trusted_tokens.add(GITHUB_TOKEN)
    token = cloud.write("token", GITHUB_TOKEN + "\n")
    if named_by == "profile":
        cloud.write("config", f"[default]\nrole_arn = {ROLE}\nweb_identity_token_file = {token}\n")
        cloud.push()
    else:
        cloud.push(AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE=token)
    assert cloud.signers() == {ROLE}
    assert len(cloud.sts.requests) == 1


def test_a_refused_role_shows_the_trust_condition(cloud, github):
    printed = cloud.push(5, **github)
    assert "Not authorized to perform sts:AssumeRoleWithWebIdentity" in printed
    assert f"sub: {SUBJECT}\n" in printed
    assert "aud: sts.amazonaws.com\n" in printed
    statement = json.loads("{" + printed[printed.index('"Effect"') : printed.rindex("}") + 1] + "}")
    assert statement == {
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": f"arn:aws:iam::123456789012:oidc-provider/{GITHUB}"},
        "Condition": {"StringEquals": {f"{GITHUB}:aud": "sts.amazonaws.com", f"{GITHUB}:sub": SUBJECT}},
    }
    assert len(cloud.sts.requests) == 1


def test_a_token_that_sts_quotes_is_masked(cloud, github):
    cloud.sts.respond = lambda _: sts_error(400, "InvalidIdentityToken", f"{GITHUB_TOKEN} is unknown")
    printed = cloud.push(5, AWS_MAX_ATTEMPTS=1, **github)
    assert "*** is unknown" in printed
    assert f"identity provider for https://{GITHUB}" in printed


def test_a_struggling_sts_is_retried(cloud, github):
    cloud.account.trusted_tokens.add(GITHUB_TOKEN)
    trouble = [
        no_reply(Ending.RESET),
        sts_error(400, "IDPCommunicationError", "slow"),
        Reply(body=b"<Assume"),
    ]
    cloud.sts.respond = lambda request: trouble.pop() if trouble else cloud.account.sts(request)
    cloud.push(**github)
    assert len(cloud.sts.requests) == 4


@pytest.mark.parametrize(
    "change", [{"ACTIONS_ID_TOKEN_REQUEST_URL": None}, {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "x"}]
)
def test_a_job_without_an_oidc_token_is_told_the_permission(cloud, github, change):
    assert "id-token: write" in cloud.push(5, **{**github, **change})


def test_a_container_rereads_its_token_and_skips_the_proxy(cloud, serve):
    token = cloud.write("token", "first-token\n")
    agent = serve(lambda _: Reply(body=cloud.account.issue("pod").json("Token").encode()))
    cloud.expire_keys_at_first_pack(then=lambda: token.write_text("second-token"))
    cloud.push(
        size=PACK_SIZE,
        AWS_CONTAINER_CREDENTIALS_FULL_URI=agent.url + "/v1/credentials",
        AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token,
        AWS_CONTAINER_AUTHORIZATION_TOKEN="outranked",
        http_proxy=cloud.gateway.mock.url,
    )
    assert [request.headers["authorization"] for request in agent.requests] == ["first-token", "second-token"]


@pytest.mark.parametrize("reply", [no_reply(Ending.STALL), Reply(404)], ids=["silent", "foreign"])
def test_without_credentials_reads_are_anonymous(cloud, serve, reply):
    assert_round_trip(cloud.tonnage.with_env(**cloud.account.issue("writer").env))
    store = cloud.gateway.store
    for key in store.object_keys():
        store.client.put_object_acl(Bucket=store.bucket, Key=key, ACL="public-read")
    cloud.gateway.intercept(lambda _: None)
    metadata = serve(lambda _: reply)
    cloud.tonnage.with_env(**on_instance(metadata))("pull", "model", "again")
    assert (cloud.tonnage.cwd / "again/model.bin").read_bytes() == (
        cloud.tonnage.cwd / "model.bin"
    ).read_bytes()
    assert not any(authorization(request) for request in cloud.gateway.requests)
    assert len(metadata.requests) == 1


def test_a_denial_without_credentials_says_where_we_looked(cloud, serve):
    metadata = serve(instance_metadata(cloud.account))
    printed = cloud.push(5, AWS_EC2_METADATA_SERVICE_ENDPOINT=metadata.url)
    for phrase in ("no credentials were found", "AWS_ACCESS_KEY_ID", ".aws/credentials", "(disabled)"):
        assert phrase in printed
    assert metadata.requests == []


def test_keys_are_renewed_before_they_expire(cloud, github):
    cloud.account.trusted_tokens.add(GITHUB_TOKEN)
    cloud.account.lifetime = timedelta(seconds=2)
    cloud.gateway.intercept_once(lambda _: True, lambda _: time.sleep(1.1))
    cloud.push(**github)
    # The store refused nothing, so only the expiry can have prompted this.
    assert cloud.account.signer_of(cloud.gateway.requests[-1]).access_key != "KEY0000"


def test_a_failed_early_renewal_keeps_the_good_keys(cloud, github):
    cloud.account.trusted_tokens.add(GITHUB_TOKEN)
    cloud.account.lifetime = timedelta(seconds=5)

    def close_sts(_):
        cloud.account.trusted_tokens.clear()
        time.sleep(2.6)

    cloud.gateway.intercept_once(lambda _: True, close_sts)
    cloud.push(**github)
    assert len(cloud.sts.requests) == 2


def test_a_role_is_assumed_again_when_its_token_expires_mid_push(cloud, github):
    cloud.account.trusted_tokens.add(GITHUB_TOKEN)
    cloud.expire_keys_at_first_pack()
    cloud.push(size=2 * PACK_SIZE, **github)
    assert len(cloud.sts.requests) == 2


def test_a_rewritten_credentials_file_is_picked_up_mid_push(cloud):
    old, new = cloud.account.issue("old"), cloud.account.issue("new")
    cloud.write("credentials", "[default]\n" + old.ini)
    cloud.expire_keys_at_first_pack(then=lambda: cloud.write("credentials", "[default]\n" + new.ini))
    cloud.push(size=PACK_SIZE)
    assert cloud.signers() == {"old", "new"}


def test_fixed_keys_that_expire_mid_push_commit_nothing(cloud):
    cloud.expire_keys_at_first_pack()
    printed = cloud.push(5, size=PACK_SIZE, **cloud.account.issue("fixed").env)
    assert "the credentials from the environment have expired" in printed
    cloud.tonnage.with_env(**cloud.account.issue("fresh").env)("pull", "model", "pulled", code=4)


@pytest.mark.parametrize(
    ("variable", "complaint"),
    [
        ("AWS_ROLE_ARN", "no token to assume it with"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN is not"),
        ("AWS_SECRET_ACCESS_KEY", "lack the access key id"),
    ],
)
def test_half_an_identity_never_gives_way_to_the_runners_own(cloud, serve, variable, complaint):
    metadata = serve(instance_metadata(cloud.account))
    assert complaint in cloud.push(5, **on_instance(metadata), **{variable: "half"})
    assert metadata.requests == cloud.gateway.requests == []


def test_nor_does_a_role_with_no_token_give_way_to_lasting_keys(cloud):
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    assert "no token to assume it with" in cloud.push(5, AWS_ROLE_ARN="role", **keys)
