"""The static binary, in a root that holds only certificates and resolver settings."""

import os
import random
import shutil
import socket
import ssl
import subprocess
import zipfile
from pathlib import Path

import pytest
from release import BINARIES, emulator, launching, output
from support.aws import is_signed_with
from support.data import MIB, weights, write
from support.gateway import assert_round_trip
from support.projects import wait_for
from support.servers import SECRET_KEY

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="chroot and the port of DNS need root")

# In most other domains, moto would take the first label for a bucket.
HOST = "s3.tests.svc.cluster.local"
UNLISTED_HOST = "unlisted.tests.svc.cluster.local"
DEBIAN_BUNDLE = "etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="module")
def name_server():
    """The address of a DNS server that knows only HOST. resolv.conf cannot name a port."""
    address = f"127.53.{random.randrange(256)}.{random.randrange(1, 255)}"
    command = ["/usr/sbin/dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
    command += ["--bind-interfaces", f"--listen-address={address}", "--local=/#/"]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex((address, 53)) == 0

    with subprocess.Popen([*command, f"--host-record={HOST},127.0.0.1"]) as dnsmasq:
        try:
            wait_for(is_listening)
            yield address
        finally:
            dnsmasq.kill()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A server's TLS context for both hosts, and the text that vouches for it."""
    directory = tmp_path_factory.mktemp("certificate")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=tests"
    output(
        "openssl",
        *request.split(),
        "-addext",
        f"subjectAltName=DNS:{HOST},DNS:{UNLISTED_HOST}",
        cwd=directory,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "certificate.pem", directory / "key.pem")
    return context, (directory / "certificate.pem").read_text()


@pytest.fixture
def root(tonnage):
    return tonnage.cwd


@pytest.fixture(params=BINARIES)
def jailed(request, tonnage, root):
    """Its root is the test's directory."""
    shutil.copy(BINARIES[request.param], root / "tonnage")
    qemu = [f"/{Path(shutil.copy(path, root)).name}" for path in emulator(request.param)]
    return launching(tonnage, "/usr/sbin/chroot", root, *qemu, "/tonnage")


@pytest.fixture
def server(gateway_to, moto, certificate):
    return gateway_to(moto, tls=certificate[0])


@pytest.fixture
def on_s3(jailed, root, name_server, server):
    write(root / "etc/resolv.conf", f"nameserver {name_server}\n")
    endpoint = f"https://{HOST}:{server.mock.server_port}"
    return jailed.with_env(**{**server.tonnage.env, "AWS_ENDPOINT_URL": endpoint})


def test_s3_works_over_tls_by_name(on_s3, root, certificate, server):
    write(root / DEBIAN_BUNDLE, certificate[1])
    assert_round_trip(on_s3, 20 * MIB)
    on_s3("verify", "--full")
    assert {is_signed_with(request, SECRET_KEY) for request in server.requests} == {True}


@pytest.mark.parametrize(
    "bundle", ["etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem", "etc/ssl/cert.pem"]
)
def test_other_distributions_certificates_are_found(on_s3, root, certificate, bundle):
    write(root / bundle, certificate[1])
    assert_round_trip(on_s3)


@pytest.mark.parametrize("has_authorities", [True, False])
def test_a_server_that_nobody_vouches_for_is_refused(on_s3, root, has_authorities):
    if has_authorities:
        write(root / DEBIAN_BUNDLE, Path("/", DEBIAN_BUNDLE).read_bytes())
    assert "AWS_CA_BUNDLE" in on_s3("list", code=5).stderr


def test_the_machines_plug_ins_are_not_used(on_s3, root, certificate):
    write(root / DEBIAN_BUNDLE, certificate[1])
    write(root / "etc/nsswitch.conf", "hosts: resolve [UNAVAIL=return] dns\n")
    providers = "openssl_conf = init\n[init]\nproviders = all\n[all]\nfips = on\n[on]\nactivate = 1\n"
    write(root / "usr/lib/ssl/openssl.cnf", providers)
    assert_round_trip(on_s3)


def test_the_hosts_file_is_read(on_s3, root, certificate):
    write(root / DEBIAN_BUNDLE, certificate[1])
    write(root / "etc/hosts", f"127.0.0.1 {UNLISTED_HOST}\n")
    endpoint = on_s3.env["AWS_ENDPOINT_URL"].replace(HOST, UNLISTED_HOST)
    assert_round_trip(on_s3.with_env(AWS_ENDPOINT_URL=endpoint))


def test_a_zips_names_are_utf8_without_any_locale(jailed, root):
    contents = weights("bf16", MIB)
    write(root / "out/modèle-模型.pte", contents)
    jailed("push", "model", "out")
    jailed("share", "model", "model.zip", "--zip")
    assert zipfile.ZipFile(root / "model.zip").read("modèle-模型.pte") == contents
