import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtban.data.images import is_image, read_image

SIDE = 24
TISSUE = np.random.default_rng(0).integers(400, 2400, (SIDE, SIDE))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("dicom") / "IM1"

    def write_and_read(stored, polarity=2, signed=False, bare=None, implicit=False, **header):
        data = pydicom.Dataset()
        data.SOPClassUID = pydicom.uid.DigitalXRayImageStorageForPresentation
        data.set_pixel_data(stored.astype("i2" if signed else "u2"), f"MONOCHROME{polarity}", 16)
        data.update(header)
        if bare == "no header":
            del data.file_meta
        elif implicit:
            data.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        data.save_as(file, implicit_vr=implicit, enforce_file_format=bare != "no header")
        if bare == "no preamble":
            file.write_bytes(file.read_bytes()[132:])
        assert is_image(file)
        return read_image(file, SIDE)[0]

    return write_and_read


def assert_shows(image, brightness):
    np.testing.assert_allclose(image, brightness / brightness.max(), atol=1e-6)


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("bare", ["no header", "no preamble"])
def test_a_file_needs_no_preamble(read, bare, implicit):
    assert_shows(read(TISSUE, bare=bare, implicit=implicit), TISSUE)


@pytest.mark.parametrize("start", [b"", b"\x08\0", b"\x08\0\0\0\xff\xff\xff\xff", b"notes\n" * 40])
def test_other_files_are_not_taken_for_dicom(tmp_path, start):
    (tmp_path / "file").write_bytes(start)
    assert not is_image(tmp_path / "file")


@pytest.mark.parametrize(
    ("stored", "padding", "header"),
    [
        (TISSUE, 4095, {"PixelPaddingValue": 4095}),
        (TISSUE, [4000, 4050, 4095], {"PixelPaddingValue": 4095, "PixelPaddingRangeLimit": 4000}),
        (TISSUE, [0, 5, 9], {"PixelPaddingValue": 0, "PixelPaddingRangeLimit": 9}),
        (TISSUE, -2000, {"PixelPaddingValue": -2000, "signed": True}),
        (4095 - TISSUE, 0, {"PixelPaddingValue": 0, "polarity": 1}),
        (4095 - TISSUE, 65535, {"PixelPaddingValue": 65535, "polarity": 1}),
    ],
)
def test_padding_is_black_and_leaves_the_tissue_as_it_is(read, stored, padding, header):
    stored, expected = stored.copy(), TISSUE.copy()
    stored[0, :3], expected[0, :3] = padding, 0
    assert_shows(read(stored, implicit=True, **header), expected)


def test_nothing_but_padding_is_black(read):
    assert not read(0 * TISSUE + 7, PixelPaddingValue=7).any()


@given(
    polarity=st.sampled_from([1, 2]),
    shape=st.sampled_from([None, "IDENTITY", "INVERSE"]),
    slope=st.sampled_from([-2, -1, 0.5, 1]),
    intercept=st.integers(-5000, 5000),
    signed=st.booleans(),
)
def test_a_window_follows_the_standards_formula(read, polarity, shape, slope, intercept, signed):
    centre, width = 1400 * slope + intercept, 1500 * abs(slope)
    header = {"RescaleSlope": slope, "RescaleIntercept": intercept, "PresentationLUTShape": shape}
    image = read(TISSUE, polarity, signed, WindowCenter=centre, WindowWidth=width, **header)
    shown = np.clip((TISSUE * slope + intercept - (centre - 0.5)) / (width - 1) + 0.5, 0, 1)
    assert_shows(image, 1 - shown if polarity == 1 or shape == "INVERSE" else shown)


@pytest.mark.parametrize("signed", [False, True])
def test_a_negative_slope_with_no_window(read, signed):
    header = {"RescaleSlope": -1, "RescaleIntercept": 4095, "signed": signed}
    assert_shows(read(4095 - TISSUE, **header), TISSUE)
    assert_shows(read(TISSUE, polarity=1, **header), TISSUE)


@pytest.mark.parametrize("sequence", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize(("bits", "kept_as"), [(8, "u1"), (8, "<u2"), (8, "list"), (12, "<u2")])
def test_a_table_is_looked_up_over_its_whole_length(read, sequence, bits, kept_as):
    entries = np.round((2**bits - 1) * np.linspace(0, 1, 1500) ** 2).astype(int)
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [1500, 600, bits])
    if kept_as == "list":
        table.add_new("LUTData", "US", entries.tolist())
    else:
        table.add_new("LUTData", "OW", entries.astype(kept_as).tobytes())
    assert_shows(read(TISSUE, **{sequence: [table]}), entries[np.clip(TISSUE - 600, 0, 1499)])


def test_a_table_may_start_below_zero(read):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "SS", [4096, -1000, 12])
    table.add_new("LUTData", "OW", np.arange(4096, dtype="<u2").tobytes())
    header = {"RescaleSlope": 1, "RescaleIntercept": -1000, "VOILUTSequence": [table]}
    assert_shows(read(TISSUE, implicit=True, **header), TISSUE)
