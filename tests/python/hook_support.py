"""Runs programs under the hook, for the tests of what it sees and leaves alone."""

import json
import textwrap
from dataclasses import dataclass

from audit_support import PYTHON


@dataclass
class Audited:
    status: int
    summary: dict
    calls: list
    errors: str  # with the program's standard output

    def unseen(self, kind):
        found = [one for one in self.summary["unseen"] if one["kind"] == kind]
        return found[0]["examples"] if found else []


def audit_program(run_samebits, folder, program, *arguments, env=None):
    (folder / "program.py").write_text(textwrap.dedent(program))
    flags = "--all", "--json", "--calls", "calls.jsonl"
    command = PYTHON, "program.py", *arguments
    done = run_samebits("audit", *flags, "--", *command, cwd=folder, env=env)
    assert done.stdout, done.stderr
    calls = [json.loads(line) for line in (folder / "calls.jsonl").read_text().splitlines()]
    return Audited(done.returncode, json.loads(done.stdout), calls, done.stderr)
