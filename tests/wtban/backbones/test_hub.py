"""Presets from Hugging Face. These need the hub extra, and the hub."""

import subprocess
import sys

import numpy as np
import pytest

from wtban import DeepFeatures
from wtban.backbones.cache import cache_file
from wtban.data.phantoms import phantoms

PRESET = "hf://timm/resnet18.a1_in1k"


def test_a_preset_gives_the_hubs_own_features_and_then_needs_no_hub(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    keras_hub = pytest.importorskip("keras_hub")
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download(PRESET.removeprefix("hf://"), "config.json")
    except OSError as error:
        pytest.skip(f"Hugging Face is out of reach: {error}")
    images = phantoms(per_class=1).load(64).images
    ours = DeepFeatures(PRESET).fit_transform(images)

    imagenet = (images[..., None] - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    theirs = keras_hub.models.Backbone.from_preset(PRESET)(imagenet).numpy().mean(axis=(1, 2))
    assert ours.shape == (4, 512) and ours.std() > 0.01
    np.testing.assert_allclose(ours, theirs, atol=1e-3)

    script = "import sys; sys.modules['keras_hub'] = None; import keras; "
    script += "print(keras.saving.load_model(sys.argv[1]).output_shape[-1])"
    loaded = subprocess.check_output([sys.executable, "-c", script, cache_file(PRESET)], text=True)
    assert loaded.split() == ["512"]
