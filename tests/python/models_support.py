"""Real pretrained models. .ci/run provides their environment and weights."""

import os

import pytest
from install_support import SOURCE

MODELS_PYTHON = os.environ.get("SAMEBITS_MODELS_PYTHON")
FINETUNE = SOURCE / "examples/audit/finetune.py"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

needs_models = pytest.mark.skipif(
    not MODELS_PYTHON, reason="SAMEBITS_MODELS_PYTHON names no Python with the models"
)
