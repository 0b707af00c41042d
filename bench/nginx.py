"""Serves a directory with nginx, at the far end of a link."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from bench.links import Link
from bench.process import BenchError, Command, started

STARTUP_SECONDS = 30

# Without a master process nginx keeps the harness's user, who alone may read the files.
CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    access_log off;
    log_not_found off;
    sendfile on;
    tcp_nopush on;
    server {{
        listen {listen};
        root "{root}";
    }}
}}
"""


@contextmanager
def nginx(root: Path, network: AbstractContextManager[Link]) -> Iterator[Link]:
    with network as link, tempfile.TemporaryDirectory(prefix="tonnage-bench-nginx-") as name:
        prefix = Path(name)
        (prefix / "nginx.conf").write_text(CONFIG.format(listen=link.listen, root=root))
        command = Command([*link.at_server, "nginx", "-p", prefix, "-c", "nginx.conf", "-e", "stderr"])
        with (prefix / "log").open("wb") as log, started(command, log) as server:
            deadline = time.monotonic() + STARTUP_SECONDS
            # nginx writes its id once it is listening.
            while not (prefix / "nginx.pid").exists():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"nginx did not start:\n{(prefix / 'log').read_text()[-2000:]}")
                time.sleep(0.02)
            yield link
