"""What keeps a transfer quick on a distant store: requests that could overlap do."""

from support.data import MIB
from support.gateway import write_model


def uploads_a_pack(request):
    return request.method == "PUT" and "/packs/" in request.path


def asks_for_megabytes(request):
    first, _, last = request.headers.get("range", "bytes=0-0").removeprefix("bytes=").partition("-")
    return int(last) - int(first) > MIB


def test_a_small_artifact_travels_over_several_connections(gateway):
    tonnage = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    contents = write_model(tonnage.cwd / "model.bin", 56 * MIB)
    uploads = gateway.gather(6, uploads_a_pack)
    assert tonnage.json("push", "model", "model.bin")["requests"] <= 40 + 200 * 56 / 1024
    assert uploads.is_set()

    downloads = gateway.gather(8, asks_for_megabytes)
    assert tonnage.json("pull", "model", "pulled")["requests"] <= 40 + 150 * 56 / 1024
    assert downloads.is_set()
    assert (tonnage.cwd / "pulled/model.bin").read_bytes() == contents
