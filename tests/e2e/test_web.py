"""Stores that a plain web server serves."""

import shutil

import pytest
from support.certificates import self_signed
from support.data import MIB, flip_byte, weights, write
from support.mock import Reply, s3_error
from support.projects import pull_request

TOKEN = "a-token-for-the-models"


def publish(site, contents, run="1"):
    write(site.writer.cwd / "model/w", contents)
    return site.writer.json("push", "m", "model", "--run", run)["digest"]


def pulled(site, reference="m", **variables):
    shutil.rmtree(site.reader.cwd / "out", ignore_errors=True)
    site.reader.with_env(**variables)("pull", reference, "out")
    return (site.reader.cwd / "out/w").read_bytes()


def test_every_reference_is_read_by_get_alone_even_in_another_repositorys_ci(site):
    site.writer = site.writer.with_env(TONNAGE_COMMIT="8f2d1c0" + "a" * 33)
    digest = publish(site, b"1")
    site.writer = site.writer.with_env(TONNAGE_COMMIT=None)
    site.writer("tag", "m", "v1")
    publish(site, b"2", "2")
    for reference in ("previous", "1", "v1", "commit:8f2d1c0", f"digest:{digest[:12]}"):
        assert pulled(site, f"m@{reference}", **pull_request(7)) == b"1"
    assert pulled(site, **pull_request(7)) == b"2"
    assert "w" in site.reader("diff", "m@v1", "m").stdout
    site.reader("inspect", "m@v1")
    site.reader("verify", "m@v1", "--full")
    site.reader("copy", "m@v1", "--to", "mirror")
    assert site.reader.json("list", "--store", "mirror")["artifacts"][0]["tags"] == ["v1"]
    assert {request.method for request in site.mock.requests} == {"GET", "HEAD"}
    for reference in ("n", "m@v2", "m@commit:1234567", "m@digest:" + "0" * 12, "m@scope:pr-1"):
        site.reader("pull", reference, "out", code=4)


def test_a_tag_is_found_behind_more_versions_than_a_head_holds(site):
    publish(site, b"first")
    site.writer("tag", "m", "v1")
    for run in range(2, 104):
        publish(site, b"later", str(run))
    assert pulled(site, "m@v1") == b"first"
    assert "needs a listing" in site.reader("pull", "m@run:1", "out", code=2).stderr


@pytest.mark.parametrize("command", ["list", "du", "verify", "summary", "history m", "copy m* --to other"])
def test_a_command_that_lists_says_so(site, command):
    publish(site, b"1")
    assert "needs a listing" in site.reader(*command.split(), code=2).stderr


@pytest.mark.parametrize("command", ["push m model", "tag m v1", "pin m", "forget m --all", "gc", "accept m"])
def test_a_command_that_writes_says_so(site, command):
    publish(site, b"1")
    assert "can only read it" in site.reader(*command.split(), code=2).stderr
    assert {request.method for request in site.mock.requests} <= {"GET"}


@pytest.mark.parametrize("command", ["copy m --to URL", "share m URL/m.zip", "share m URL"])
def test_a_web_server_is_no_target(site, command):
    publish(site, b"1")
    assert "can only read it" in site.writer(*command.replace("URL", site.mock.url).split(), code=2).stderr
    assert site.mock.requests == []


def test_a_url_that_is_no_store_is_named(site):
    assert "there is no store at" in site.reader("fetch", "m", code=4).stderr
    assert "sig=123" not in site.reader("fetch", "m", "--store", site.mock.url + "?sig=123", code=2).stderr


def test_a_server_that_ignores_ranges_sends_each_pack_at_most_twice(site):
    contents = weights("random", 24 * MIB)
    publish(site, contents)
    site.intercept(lambda request: site.file_reply(request, honours_ranges=False))
    assert site.reader.json("pull", "m", "out")["received_bytes"] < 2.1 * len(contents)
    assert (site.reader.cwd / "out/w").read_bytes() == contents


def test_a_broken_reply_goes_on_where_it_ended(site):
    contents = weights("random", 3 * MIB)
    publish(site, contents)

    def respond(request):
        reply = site.file_reply(request)
        if len(site.mock.requests) == 2:
            return Reply(503)
        return reply.cut(MIB) if len(reply.body) > MIB else reply

    site.intercept(respond)
    assert site.reader.json("pull", "m", "out")["received_bytes"] < 1.1 * len(contents)
    assert (site.reader.cwd / "out/w").read_bytes() == contents


def test_the_token_follows_a_redirect_only_within_its_origin(site, serve):
    publish(site, b"1")
    other = serve(site.file_reply)

    def respond(request):
        if request.headers["authorization"] != f"Bearer {TOKEN}":
            return Reply(401)
        if "moved" not in request.query:
            return Reply(301, headers={"location": request.path + "?moved"})
        return (
            Reply(307, headers={"location": other.url + request.path}) if "/packs/" in request.path else None
        )

    site.intercept(respond)
    assert "set TONNAGE_TOKEN" in site.reader("pull", "m", "out", code=5).stderr
    assert pulled(site, TONNAGE_TOKEN=TOKEN + "\n") == b"1"
    site.writer.with_env(TONNAGE_TOKEN=TOKEN)("summary", "--merge", other.url, code=2)
    assert {request.headers["authorization"] for request in other.requests} == {None}


def test_redirects_neither_loop_nor_leave_tls(site, serve, tmp_path):
    publish(site, b"1")
    context, bundle = self_signed(tmp_path)
    secure = serve(site.file_reply, tls=context)
    assert "SSL_CERT_FILE" in site.reader("pull", "m", "out", "--store", secure.url, code=5).stderr
    assert pulled(site, TONNAGE_STORE=secure.url, SSL_CERT_FILE=bundle) == b"1"
    reader = site.reader.with_env(TONNAGE_STORE=secure.url, SSL_CERT_FILE=bundle)
    for location, reason in ((site.mock.url, "as secure"), ("file:///etc", "as secure"), ("", "never end")):
        secure.respond = lambda request, to=location: Reply(302, headers={"location": to + request.path})
        assert reason in reader("pull", "m", "out", code=5).stderr
    assert site.mock.requests == []


def test_only_a_buckets_denial_counts_as_an_absent_object(site):
    publish(site, b"1")
    publish(site, b"2", "2")
    denial = s3_error(403, "AccessDenied")
    site.intercept(lambda request: denial if site.file_reply(request).status == 404 else None)
    assert pulled(site, "m@1") == b"1"
    site.intercept(lambda request: denial)
    site.reader("pull", "m", "out", code=5)
    newest = min((site.directory / "main/roots/m").iterdir()).name
    site.intercept(lambda request: Reply(403, b"blocked") if newest in request.path else None)
    site.reader("pull", "m", "out", code=5)


@pytest.mark.parametrize("lie", ["root", "pack", "name", "second reading", "moved"])
def test_a_whole_digest_is_safe_from_a_server_that_lies(site, lie):
    digest = publish(site, weights("random", 1000, 1))
    (root,) = (site.directory / "main/roots/m").iterdir()
    (pack,) = (site.directory / "main/packs").iterdir()
    publish(site, weights("random", 1000, 2), "2")
    forged = min(root.parent.iterdir()).read_bytes()
    if lie == "root":
        root.write_bytes(forged)
    elif lie == "pack":
        flip_byte(pack, 500)
    elif lie == "name":
        site.writer("push", f"m@digest:{digest}", "model")
        root.unlink()
    elif lie == "second reading":
        # Only the header of a run's second root is read at first.
        decoy = root.with_name(root.name[:-9] + "-00000000")
        decoy.write_bytes(forged)
        for listing in (site.directory / "main/digests/m", site.directory / "main/heads"):
            shutil.rmtree(listing)
        site.writer("gc")
        site.intercept(
            lambda r: Reply(200, forged) if root.name in r.path and not r.headers["range"] else None
        )
    else:

        def respond(request):
            if pack.name in request.path:
                root.write_bytes(forged)
                return Reply(404)

        site.intercept(respond)
    for command in (["pull", f"m@digest:{digest}", "out"], ["fetch", f"m@digest:{digest}"]):
        assert site.reader(*command, code=None).returncode in (4, 6)
    assert not (site.reader.cwd / "out/w").exists()
