"""The entry point. Commands import what they need when they run, so the light ones start fast."""

import atexit
import gc
import io
import os
import sys

from beltsort.errors import UserError


def main() -> None:
    # FFmpeg's and OpenCV's own complaints would bury the message that names the cause.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # On small arrays, thread pools cost more than they give, and they spin on the valve process's core.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and frees few, so collecting them then, or on exit, only takes time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if sys.argv[1:2] == ["health"]:
            from beltsort.cli.health import health

            health()
        else:
            from beltsort.cli.app import run_command

            run_command()
    except UserError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'beltsort'}: {error.strerror or error}. Check the path and the disk.")
