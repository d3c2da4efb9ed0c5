import pytest
import yaml

from search_spaces import Range, built_in_spaces, load_space
from search_spaces.variants import for_table, sized, with_backbone
from wtban import InputError

GOOD = """
parameters: {extractor: thumbnail, model: svm, svm_c: [1, 10]}
arms:
  a: {selector: bonferroni, alpha: {low: 1e-30, high: 0.05, log: true}}
  b: {selector: [top_k, random_k], k: {low: 2, high: 9}}
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yaml").write_text(text, encoding)
    return load_space(tmp_path / "mine.yaml")


def test_the_default_space_has_the_three_arms():
    assert "selectors" in built_in_spaces()
    assert list(load_space("selectors").arms) == ["bonferroni", "top_k", "ga"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_take_the_types_of_their_steps(tmp_path, encoding):
    space = load(tmp_path, GOOD.replace("\n", "\r\n"), encoding)
    assert space.arms["a"]["alpha"] == Range(low=1e-30, high=0.05, log=True)  # text, to YAML
    assert [type(c) for c in space.parameters["svm_c"]] == [float, float]
    assert type(space.arms["b"]["k"].low) is int


def test_names_may_have_any_letter_case(tmp_path):
    assert load(tmp_path, GOOD.replace("model: svm", "model: SVM")) == load(tmp_path, GOOD)


def test_only_the_chosen_steps_parameters_are_drawn(tmp_path):
    space = load(tmp_path, GOOD.replace("[top_k, random_k]", "[top_k, bonferroni], alpha: 0.1"))
    drawn = space.draw("b", lambda name, domain: domain[0] if isinstance(domain, list) else domain)
    assert list(drawn) == ["extractor", "selector", "k", "model", "svm_c"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("alpha:", "alfa:", "arm a: there is no parameter 'alfa'. Did you mean alpha?"),
        ("high: 0.05", "high: 5", "arm a: alpha should be less than or equal to 1; got 5"),
        ("low: 2,", "low: 2.5,", "arm b: k should be a valid integer"),
        ("low: 2,", "low: 20,", "k has low 20 above high 9"),
        ("low: 2,", "", "arms.b.k.low is missing"),
        ("log:", "logg:", "arms.a.alpha.logg is not a known field"),
        ("[1, 10]", "[]", "parameters.svm_c should have at least 1 item"),
        ("[1, 10]", "", "arm a: svm_c should be"),
        ("[1, 10]", "yes", "svm_c should be a number or a name"),
        ("bonferroni", "anova", "selector should be one of bonferroni, top_k, ga"),
        ("extractor: thumbnail,", "", "selector bonferroni takes a table, but would get images"),
        (", model: svm, svm_c: [1, 10]", "", "model is missing"),
        (", k: {low: 2, high: 9}", "", "selector top_k needs k"),
        ("thumbnail,", "thumbnail, level: 2,", "no step uses level"),
        ("extractor: thumbnail", "extractor: radiomics", "needs `region: lungs`"),
        ("arms:", "without_gpu: {arms: {b: {k: 0}}}\narms:", "without_gpu: arm b: k should be"),
        ("bonferroni, alpha", "nowhere.Selector, selector__a", "cannot be built: ModuleNotFound"),
        ("bonferroni, alpha", "sklearn.decomposition.PCA, selector__k", "keyword argument 'k'"),
        (
            "bonferroni, alpha",
            "sklearn.svm.SVC, selector__C",
            "is no selector: it has no transform",
        ),
        ("  b:", "  a:", "line 5 repeats 'a'"),
        ("  b:", "  <b>:", "should match pattern"),
        ("arms:", "size_controls: {arm: a}\narms:", "an arm whose selector takes k"),
        ("arms:", "trails: 3\narms:", "trails is not a known field"),
        ("arms:", "arms: [", "cannot be read as YAML"),
        ("[1, 10]", "!!python/name:os.getcwd ''", "cannot be read as YAML"),
        ("[1, 10]", "[" * 5000 + "]" * 5000, "nested more than 8 deep"),
        ("arms:", "#" * 200_000, "too large"),
        (GOOD, "", "should hold `parameters:` and `arms:`"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_space_names_the_file_and_the_field(tmp_path, old, new, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, GOOD.replace(old, new))
    assert "mine.yaml" in str(error.value)
    assert message in str(error.value)


def test_yaml_anchors_and_merges_work(tmp_path):
    text = GOOD.replace("  a: {", "  a: &a {") + "  c: {<<: *a, alpha: 0.5}\n"
    assert yaml.safe_load(text)["arms"]["c"] == load(tmp_path, text).arms["c"]


def test_an_unknown_name_lists_the_built_in_spaces():
    with pytest.raises(InputError, match=r"built-in space \(all-selectors, multi"):
        load_space("selector")


@pytest.mark.parametrize("name", built_in_spaces())
@pytest.mark.parametrize("gpu", [True, False])
def test_every_built_in_space_gives_each_searched_arm_an_equal_share(name, gpu):
    space, _ = sized(load_space(name), gpu)
    counts = space.trials_per_arm(space.trials)
    shares = {count for arm, count in counts.items() if count < space.size(arm)}
    assert sum(counts.values()) == space.trials and max(shares) - min(shares) <= 1


def test_a_table_clips_k_and_has_no_use_for_images():
    space = for_table(load_space("selectors"), 100)
    assert space.arms["top_k"]["k"] == Range(low=3, high=100, log=True)
    assert (space.size_controls.equal_k, space.values("level")) == ([8, 16, 32, 64], [])
    for name in "wtban", "radiomics", "multiresolution":
        with pytest.raises(InputError, match="--data is a table"):
            for_table(load_space(name), 100)


def test_arms_that_are_named_after_backbones_follow_the_backbone():
    space = with_backbone(sized(load_space("radiomics"), gpu=True)[0], "hf://timm/resnet50.a1_in1k")
    assert list(space.arms)[-2:] == ["radiomics_mlp", "resnet50"]


def test_what_was_scaled_down_names_no_folder():
    smaller = {"backbone": ["vgg16:/home/ann/w.h5", "hf://timm/resnet18.a1_in1k"]}
    space = load_space("wtban").model_copy(update={"without_gpu": {"parameters": smaller}})
    [change] = sized(space, gpu=False)[1]
    assert change == "backbone vgg16:w.h5/hf://timm/resnet18.a1_in1k for vgg19"
