"""Fine-tuning steps of real pretrained models."""

import json
import os
import subprocess

import pytest
from models_support import FINETUNE, MODELS_PYTHON, OFFLINE, needs_models


@needs_models
@pytest.mark.parametrize("model", ["distilgpt2", "resnet18"])
def test_fine_tuning_is_under_rules_and_keeps_its_bits(samebits, model):
    command = [MODELS_PYTHON, FINETUNE, model, "--steps", "2"]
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
