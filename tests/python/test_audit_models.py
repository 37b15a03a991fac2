"""Fine-tuning steps of real pretrained models. .ci/run provides their environment and weights."""

import json
import os
import subprocess
from pathlib import Path

import pytest

PYTHON = os.environ.get("SAMEBITS_MODELS_PYTHON")
FINETUNE = Path(__file__).parents[2] / "examples/audit/finetune.py"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


@pytest.mark.skipif(not PYTHON, reason="SAMEBITS_MODELS_PYTHON names no Python with the models")
@pytest.mark.parametrize("model", ["distilgpt2", "resnet18"])
def test_fine_tuning_is_under_rules_and_keeps_its_bits(samebits, model):
    command = [PYTHON, FINETUNE, model, "--steps", "2"]
    plain = subprocess.run(
        command, env=os.environ | OFFLINE, capture_output=True, text=True, check=True
    )
    done = samebits("audit", "--all", "--json", "--", *command, env=OFFLINE)
    audit = json.loads(done.stdout)
    assert plain.stdout.splitlines()[-1] in done.stderr
    assert audit["arithmetic"]["shares"]["rule"] >= 0.99
    assert audit["unseen"] == []
    assert done.returncode == 0
    # A few calls have an allowance too wide to prove anything.
    assert {finding["verdict"] for finding in audit["findings"]} <= {"unproven"}
