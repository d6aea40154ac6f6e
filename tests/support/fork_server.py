"""Imports ocrmill and loads its models once, and then forks a process for each connection. forked.py is its client.

The client sends the new process's three standard streams, and then a line of JSON with its arguments, folder and
environment. It gets a line with the process's id, and later a line with its exit status. If it closes its side of
the connection, the process is killed.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrmill.app.cli.main import main as run_command
from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.decode.images import set_up_pillow
from ocrmill.ocr.pipeline import read_page
from ocrmill.ocr.text.ocr.lexicon import Lexicon
from ocrmill.ocr.word_lists import frequency
from ocrmill.ocr.workers import child, worker
from tests.support import forked
from tests.support.documents import pdf_bytes, text_pdf

IMPORTED_ON_FIRST_USE = (
    "ocrmill.app.cli.ocr",
    "ocrmill.ocr.unpack.opening",
    "ocrmill.app.http.server",
    "ocrmill.app.readers.server",
    "ocrmill.ocr.engines.vllm.engine",
    "ocrmill.ocr.formats.pdf.searchable",
    "pikepdf.pdfa",
)


def main():
    listener = socket.socket(fileno=int(sys.argv[1]))
    for module in IMPORTED_ON_FIRST_USE:
        import_module(module)
    set_up_pillow()
    load_what_pages_need()
    worker.start_process = forked.start_worker
    gc.freeze()  # Otherwise each child's collector would touch, and so copy, all of this.
    connections = {}  # These are by the ids of their processes.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    woken, waker = socket.socketpair()
    waker.setblocking(False), signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    watched = [sys.stdin, listener, woken]  # The input ends when pytest does.
    while sys.stdin not in (ready := select.select(watched, [], [])[0]):
        for pid, connection in list(connections.items()):
            if connection in ready:
                os.kill(pid, signal.SIGKILL), watched.remove(connection)
        if woken in ready:
            woken.recv(4096), report_ends(connections, watched)
        if listener in ready:
            connection = listener.accept()[0]
            if pid := fork(connection, [listener, woken, waker, connection, *connections.values()]):
                connections[pid] = connection
                watched.append(connection)


def load_what_pages_need():
    """Reads a small page, which loads the models and the layout's weights. A picture would also need the word lists."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "page.pdf")).write_bytes(pdf_bytes(text_pdf(["The mill"], (300, 100))))
        read_page(None, PageTask(Source(path), 1))
    Lexicon.of(["Die", "Mühle", "mahlt"]), frequency("mill", "en")


def fork(connection, own_sockets):
    """Gives the new process's id, or None if the client was killed as it asked."""
    streams, request = [], None
    with suppress(ConnectionError, ValueError), connection.makefile() as lines:
        _, streams, *_ = socket.recv_fds(connection, 1, 3)
        request = json.loads(lines.readline())
    if (pid := request and os.fork()) == 0:
        run_and_exit(request, streams, own_sockets)
    for stream in streams:
        os.close(stream)
    with suppress(ConnectionError):
        connection.sendall(b"%d\n" % pid) if pid else connection.close()
    return pid


def run_and_exit(request, streams, own_sockets):
    signal.set_wakeup_fd(-1), signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for own in own_sockets:
        own.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    status = 0
    try:
        become(**request)
    except SystemExit as ended:
        status = ended.code or 0
    sys.stdout.flush(), sys.stderr.flush()
    os._exit(status)  # Python's own exit would touch, and so copy, all that was loaded.


def report_ends(connections, watched):
    while connections and (ended := os.waitpid(-1, os.WNOHANG))[0]:
        with connections.pop(ended[0]) as connection, suppress(ConnectionError):
            if connection in watched:
                watched.remove(connection)
            connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))


def become(arguments, cwd, env):
    """Runs the command with these arguments, or a worker if they are None."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    if arguments is None:
        sys.argv[1:] = [str(os.getppid())]
        child.main()
    else:
        sys.argv[1:] = arguments
        run_command()


if __name__ == "__main__":
    main()
