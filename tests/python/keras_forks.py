"""Runs many scripts after one import of TensorFlow, which takes longer than any of them.

`python keras_forks.py JOBS`. JOBS is a JSON file that lists [name, folder, script, arguments...].
Each runs in a fork, in its folder. What it adds to all.trace, if that is being recorded, is moved
to FOLDER/NAME.trace.
"""

import json
import multiprocessing
import os
import runpy
import shutil
import sys
from pathlib import Path

import keras  # noqa: F401


def run(folder, *command):
    os.chdir(folder)
    sys.argv = list(command)
    runpy.run_path(command[0], run_name="__main__")


TRACE = Path("all.trace")
heading = TRACE.read_bytes() if TRACE.exists() else None
for name, folder, *command in json.loads(Path(sys.argv[1]).read_text()):
    os.makedirs(folder, exist_ok=True)
    process = multiprocessing.get_context("fork").Process(target=run, args=(folder, *command))
    process.start()
    process.join()
    assert process.exitcode == 0, (name, folder)
    if heading:
        shutil.copy(TRACE, f"{folder}/{name}.trace")
        TRACE.write_bytes(heading)
