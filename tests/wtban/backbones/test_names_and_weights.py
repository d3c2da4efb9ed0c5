from pathlib import Path

import numpy as np
import pytest

from wtban import DeepFeatures, InputError
from wtban.backbones.cache import backbone_file, cache_file, is_cached
from wtban.backbones.names import Source, source_of
from wtban.models.architectures import keras


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("VGG19", Source("vgg19")),
        ("EfficientNetV2-L", Source("efficientnetv2l")),
        ("convnext_xlarge", Source("convnextxlarge")),
        ("vgg19:My Files/W.h5", Source("vgg19", Path("My Files/W.h5"))),
        ("w/vgg19_weights_notop.h5", Source("vgg19", Path("w/vgg19_weights_notop.h5"))),
        ("hf://timm/resnet18.a1_in1k", Source("hf://timm/resnet18.a1_in1k")),
        ("vgg19@0123456789abcdef", Source("vgg19", digest="0123456789abcdef")),
    ],
)
def test_names_are_read_as_people_type_them(text, source):
    assert source_of(text) == source == source_of(str(source))


@pytest.mark.parametrize("text", ["", "alexnet", "weights.h5", "hf://timm/../x", "vgg19:"])
def test_an_unknown_name_lists_the_forms(text):
    with pytest.raises(ValueError, match=r"vgg19.*weights\.h5.*hf://timm"):
        source_of(text)


def check_against_keras(name, module, tmp_path, top=False):
    build = getattr(keras.applications, name)
    published = build(include_top=top, weights=None)
    published.save_weights(file := tmp_path / "published.weights.h5")
    body = build(include_top=False, weights=None)
    body.set_weights(published.get_weights()[: len(body.weights)])
    images = np.random.default_rng(0).random((2, 80, 80), np.float32)
    colour = 255 * images[..., None].repeat(3, axis=3)
    expected = body(getattr(keras.applications, module).preprocess_input(colour)).numpy()
    expected = expected.mean(axis=(1, 2))  # after ConvNeXt's last normalisation, as in the paper
    ours = DeepFeatures(f"{name}:{file}").fit_transform(images)
    np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "module", "top"),
    [
        ("VGG19", "vgg19", False),
        ("ResNet50", "resnet50", True),
        ("InceptionV3", "inception_v3", False),
        ("EfficientNetV2B0", "efficientnet_v2", False),
        ("ConvNeXtTiny", "convnext", False),
    ],
)
def test_each_family_gets_its_own_input_scaling(name, module, top, tmp_path, tiny_backbone):
    from wtban.backbones import networks

    check_against_keras(name, module, tmp_path, top)
    embedder = networks.build_embedder(f"{name}:{tmp_path}/published.weights.h5", (80, 80), None)
    counts = []
    for blocks in 0, 1, 2, None:
        networks.unfreeze(embedder, blocks)
        counts.append(len(embedder.trainable_weights))
    assert 0 == counts[0] < counts[1] < counts[2] < counts[3]


@pytest.mark.filterwarnings("ignore:Skipping nested container")
def test_weights_that_cannot_be_had_are_never_replaced_by_random_ones(tmp_path, tiny_backbone):
    with pytest.raises(InputError, match="cannot be read: No such file"):
        backbone_file(f"vgg19:{tmp_path}/none.h5")
    with pytest.raises(InputError, match="this machine has not read"):
        backbone_file("vgg19@" + "1" * 16)
    with pytest.raises(InputError, match=r"cannot be had.*--backbone hf://timm"):
        backbone_file(f"vgg16:{cache_file(tiny_backbone)}")  # of another network


def test_a_damaged_backbone_counts_as_missing(tiny_backbone):
    assert is_cached(tiny_backbone)
    content = bytearray(cache_file(tiny_backbone).read_bytes())
    content[len(content) // 2] ^= 1
    cache_file(tiny_backbone).write_bytes(content)
    assert not is_cached(tiny_backbone)


def test_a_convnext_that_keras_saved_loads_and_is_saved_again(tmp_path):
    from wtban.backbones.networks import keras, load

    whole = keras.applications.ConvNeXtTiny(include_top=False, weights=None)
    scale = whole.get_layer("convnext_tiny_stage_0_block_0_layer_scale")
    scale.set_weights([np.linspace(-2, 2, 96)])
    (block := keras.Model(whole.input, scale.output)).save(tmp_path / "theirs.keras")
    load(tmp_path / "theirs.keras").save(tmp_path / "ours.keras")
    images = 255 * np.random.default_rng(0).random((2, 32, 32, 3), np.float32)
    for name in "theirs.keras", "ours.keras":
        np.testing.assert_array_equal(load(tmp_path / name)(images), block(images))
