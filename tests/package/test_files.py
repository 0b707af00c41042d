"""What every release file must come with."""

import re
import zipfile

from release import BINARIES, DIST, deb, each_arch, output, wheel


def test_every_file_has_a_checksum():
    checked = output("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=DIST)
    names = [line.removesuffix(": OK") for line in checked.splitlines()]
    assert {*names, "SHA256SUMS"} == {path.name for path in DIST.iterdir()}


@each_arch
def test_the_binary_needs_no_loader_and_is_placed_at_random(arch):
    headers = output("readelf", "--wide", "--program-headers", "--dynamic", BINARIES[arch])
    assert "Position-Independent Executable" in headers
    assert "INTERP" not in headers
    assert "NEEDED" not in headers


@each_arch
def test_each_form_has_the_notices(arch, tmp_path):
    notices = (DIST / f"NOTICES-{arch}.txt").read_text()
    titles = set(re.findall(r"^======== (\S+)", notices, re.MULTILINE))
    assert {"curl", "glibc", "highway", "openssl", "re2", "rust-blake3"} <= titles
    assert "/usr/share/common-licenses/Apache-2.0" in titles

    with zipfile.ZipFile(wheel(arch)) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".dist-info/licenses/NOTICES.txt"))
        assert archive.read(name).decode() == notices
    output("dpkg-deb", "--extract", deb(arch), tmp_path)
    assert (tmp_path / "usr/share/doc/tonnage/copyright").read_text() == notices
