"""A real nginx on loopback."""

import socket
import subprocess
from contextlib import contextmanager

from support.binary import REPOSITORY
from support.programs import stop_for_want_of_program
from support.projects import wait_for
from support.servers import free_ports

PROGRAM = REPOSITORY / "build/nginx/usr/sbin/nginx"

# Without a master process nginx keeps the tests' user, and one signal ends it.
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
    access_log access.log;
    server {{
        listen 127.0.0.1:{port};
        {locations}
    }}
}}
"""


@contextmanager
def nginx(directory, locations):
    """Serves until the block ends, and gives its URL. It logs requests in `directory`, as access.log."""
    if not PROGRAM.exists():
        stop_for_want_of_program(f"there is no {PROGRAM}; scripts/dev test puts it there")
    (port,) = free_ports(1)
    directory.mkdir()
    (directory / "nginx.conf").write_text(CONFIG.format(port=port, locations=locations))

    def is_listening():
        assert process.poll() is None, "nginx did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([PROGRAM, "-p", directory, "-c", "nginx.conf", "-e", "stderr"], env={}) as process:
        try:
            wait_for(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
