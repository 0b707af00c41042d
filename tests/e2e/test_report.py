"""`report`, with its page read in a real browser."""

from urllib.parse import urlencode

import pytest
from support.browser import start_browser
from support.projects import WRITES_A_FILE, github, one_cell, write_config
from support.showcase import EXPORT, HOSTILE_NAME, changed_run, hostile_run, mixed_run

ROWS = "#cells tbody a"
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def show(browser):
    """Writes a report and opens it. Afterwards the browser must have had nothing to complain of."""

    def write_and_open(tonnage, *arguments, **options):
        assert browser.complaints() == []
        result = tonnage.json("report", "-o", "report.html", *arguments)
        browser.open(tonnage.cwd / "report.html", **options)
        return result

    browser.events.clear()
    yield write_and_open
    assert browser.complaints() == []


def link_to(name):
    return "#" + urlencode({"cell": name})


def test_the_page_shows_every_cell_and_groups_failures(tonnage, browser, show):
    show(mixed_run(tonnage))
    assert browser.texts("#grid tbody th") == [
        "passes",
        "fails",
        "fails2",
        "large",
        "warned",
        "skipped",
        "lost",
    ]
    tiles = ["passed", "failed", "failed", "over_budget", "warning", "skipped", "missing"]
    assert browser.each(".tile", "node.className") == [f"tile {tile}" for tile in tiles]
    assert browser.texts("#failures summary code") == ["python_exception: ValueError: bad shape"]
    assert browser.texts("#failures .links a") == ["fails/c", "fails2/c"]
    assert browser.texts("#failures mark")[-1] == "ValueError: bad shape\n"
    assert "loading" in browser.texts("#failures .log")[0]
    assert browser.texts("#findings a") == ["large/c", "warned/c"]
    assert browser.texts("#time .name")[:3] == ["export", "upload", "Lower"]
    assert browser.texts(ROWS)[:4] == ["fails/c", "fails2/c", "lost/c", "large/c"]

    browser.click(".chip.failed")
    assert browser.texts(ROWS) == ["fails/c", "fails2/c"]
    assert len(browser.texts(".tile.dimmed")) == 5
    browser.click(".chip.failed")
    browser.type("[type=search]", "never REPORTED")
    assert browser.texts(ROWS) == ["lost/c"]

    browser.click(".tile.over_budget")
    assert browser.texts("dialog[open] h2") == ["large/c"]
    assert browser.texts("dialog .key.budget") == ["budget 10m", "budget 1.00 kB"]
    assert browser.texts("dialog figcaption > :first-child") == ["time", "memory", "size", "PEAK"]
    browser.click("dialog .close")
    assert browser.texts("dialog[open]") == []
    browser.click(".tile.over_budget")
    assert browser.texts("dialog[open] h2") == ["large/c"]


def test_the_page_leads_with_what_changed_against_main(tonnage, browser, show):
    show(changed_run(tonnage), fragment=link_to("worse/c"))
    assert browser.texts("dialog figcaption > :first-child") == ["time", "memory", "size", "accuracy"]
    assert browser.texts("dialog figure:nth-child(4) .key") == ["main 0.91", "budget 0.905"]
    browser.click("dialog .close")
    assert browser.evaluate("document.querySelector('main > section').id") == "changes"
    assert browser.texts("#changes tbody a") == ["worse/c", "grown/c"]
    assert browser.texts("#changes [data-label=size]")[1] == "1.00 kB → 2.40 kB (+140%)"
    assert browser.texts("#changes [data-label=metrics]")[0] == "accuracy 0.91 → 0.8 (-12%)"
    assert browser.texts("#changes .faint") == ["1 cell unchanged."]
    assert 'accept: {"accuracy": 0.8}' in browser.texts("#changes pre")[0]
    assert "time and memory need 5 samples" in browser.texts("#changes .note")[0]
    looks = browser.each(".tile", "getComputedStyle(node).color + node.textContent[0]")
    assert len(set(looks)) == 3
    browser.click(".chip.passed")
    assert browser.texts(ROWS) == ["same/c"]


def test_history_is_what_main_had_before_the_run(tonnage, browser, show, tmp_path):
    one_cell(tmp_path, EXPORT, regression="off")
    for run in range(1, 35):
        tonnage.with_env(**github(run), SIZE=3000 if run == 33 else 1000 + run)("run", "--no-upload")
    sizes = "JSON.parse(document.getElementById('data').textContent).cells[0].trends[2].past"
    for run, earlier_runs in ((1, []), (2, [1]), (31, range(1, 31)), (33, range(3, 33))):
        show(tonnage, "--run", run, fragment=link_to("m/c"))
        assert browser.evaluate(sizes) == [1000 + earlier for earlier in earlier_runs]
        assert len(browser.texts("dialog figure:nth-child(3) .past")) == len(earlier_runs)
    assert browser.texts("dialog figure:nth-child(3) .growth.grown")[0] == "+191%"
    browser.click("dialog figure:nth-child(3) .past")
    assert browser.texts("dialog figure:nth-child(3) .readout")[0].startswith("1.00 kB at c30000000000")

    (series,) = (tmp_path / ".tonnage/main/history").glob("*/*")
    series.write_text(series.read_text().replace("1030", "9030"))
    show(tonnage)
    assert "lacks the history of m/c" in browser.texts(".run .finding")[0]
    assert browser.texts(".spark") == []


def test_costs_follow_the_prices(tonnage, browser, show, tmp_path):
    job = mixed_run(tonnage)
    cells = job.json("summary")["cells"]
    prices = ["--price", "writes=1000", "--price", "reads=1000", "--currency", "€"]
    usage = show(job, *prices)["usage"]
    requests = sum(cell["requests"] for cell in cells)
    assert usage["bytes"] == 6000
    assert usage["sent_bytes"] == sum(cell["sent_bytes"] for cell in cells)
    assert usage["stored_bytes"] == sum(
        pack.stat().st_size for pack in tmp_path.glob(".tonnage/main/packs/*")
    )
    assert browser.texts("#costs .total td") == [f"€{requests}.00"]
    for name in ("writes", "reads"):
        browser.type(f"[name={name}]", "2000")
    assert browser.texts("#costs .total td") == [f"€{2 * requests}.00"]
    assert browser.texts(".totals dt + dd")[-1] == f"€{2 * requests}.00"
    browser.type("[name=storage]", str(2**30))
    assert browser.texts("[data-charge=all_storage] .number") == [f"€{usage['stored_bytes']:,}.00 /mo"]


def test_hostile_text_stays_text(tonnage, browser, show):
    job, _ = hostile_run(tonnage)
    foreign = "img, u, svg[onload], b:not(.chip *, .tile *, figcaption *)"
    for config, text in (
        ("__proto__", "<img src=x onerror=alert(1)>"),
        ("<b>", "</script><svg onload=alert(1)>"),
    ):
        show(job, "--currency", "<img src=x>", fragment=link_to(f"{HOSTILE_NAME}/{config}"))
        assert browser.texts("dialog[open] h2") == [f"{HOSTILE_NAME}/{config}"]
        assert text in browser.texts("dialog")[0]
        assert browser.texts(foreign) == []
    assert browser.texts("#grid th") == ["__proto__", "<b>", HOSTILE_NAME]
    assert browser.evaluate("document.title").startswith("Run </title><i>")
    assert len(browser.texts("script")) == 2

    show(job, scripts=False)
    assert "</script><script>alert(1)" in browser.texts("noscript pre")[0]
    assert browser.texts(f"main, {foreign}") == []


@pytest.mark.parametrize(("models", "configs"), [(1, 2), (200, 10), (2000, 1), (1, 2000)])
def test_any_matrix_fits_a_phone_and_a_desk(tonnage, browser, show, tmp_path, models, configs):
    names = [f"{'long' * 20}-{i}" for i in range(models)]
    write_config(tmp_path, names, {f"c{i}": {"run": WRITES_A_FILE} for i in range(configs)})
    job = tonnage.with_env(**github())
    job("plan")
    job("run", "--cells", f"{names[-1]}/c0")
    backgrounds = set()
    for width, scheme in ((320, "dark"), (1100, "light")):
        show(job, width=width, scheme=scheme)
        assert len(browser.texts(".tile")) == models * configs
        assert not browser.evaluate(SCROLLS_SIDEWAYS)
        backgrounds.update(browser.each("body", "getComputedStyle(node).backgroundColor"))
        browser.click(".tile.passed")
        assert browser.each("dialog[open]", "node.scrollWidth <= node.clientWidth") == [True]
    assert len(backgrounds) == 2


def test_merged_stores_timed_commands_and_runner_classes(tonnage, browser, show, tmp_path):
    one_cell(tmp_path)
    job = tonnage.with_env(**github())
    job("run", "--store", "a", "--runner", "arm")
    job("run", "--store", "b", "--runner", "x86")
    job("time", "lint", "--store", "b", "--", "true")
    show(job, "--merge", "a", "b")
    assert browser.texts(ROWS) == ["m/c on arm", "m/c on x86", "lint"]
    browser.click(".tile + .tile")
    assert browser.texts("dialog dd")[0] == "x86"


def test_any_store_can_be_reported(anywhere, tmp_path):
    one_cell(tmp_path, EXPORT)
    anywhere("run")
    usage = anywhere.json("report", "-o", "new/report.html")["usage"]
    assert 2000 < usage["stored_bytes"] < usage["sent_bytes"]
    assert (tmp_path / "new/report.html").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "--output is required"),
        (["-o", "."], 2, "does not name a regular file"),
        (["-o", "r", "--price", "reads"], 2, "NAME=AMOUNT"),
        (["-o", "r", "--price", "reads=-1"], 2, "NAME=AMOUNT"),
        (["-o", "r", "--price", "read=1"], 2, "did you mean 'reads'"),
        (["-o", "r"], 4, "store"),
    ],
)
def test_bad_input_is_named(tonnage, tmp_path, arguments, code, message):
    assert message in tonnage("report", *arguments, code=code).stderr
    assert not (tmp_path / "r").exists()


def test_requests_are_split_as_s3_prices_them(gateway, tmp_path):
    one_cell(tmp_path, EXPORT)
    job = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    (cell,) = job.json("run")["cells"]
    # The upload ends where the cell's record is written, and comes after its history and baseline are read.
    paths = [request.path for request in gateway.requests]
    history, baseline, last = (
        next(i for i, path in enumerate(paths) if part in path)
        for part in ("/history/", "/main/exports/", "/records/")
    )
    upload = gateway.requests[max(history, baseline) + 1 : last]
    writes = sum(request.is_listing or request.method in ("PUT", "POST") for request in upload)
    assert (cell["requests"], cell["write_requests"]) == (len(upload), writes)
    usage = job.json("report", "-o", "report.html")["usage"]
    assert (usage["write_requests"], usage["read_requests"]) == (writes, len(upload) - writes)
