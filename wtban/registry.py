"""The steps that pipelines are made of. A new step is one file and one entry in STEPS."""

from collections.abc import Iterable, Mapping
from typing import Any

from wtban.errors import InputError, listed
from wtban.plugins import is_import_path, plugin_step
from wtban.steps import ANY_IMAGES, ANY_TABLE, ROLES, Kind, Step


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _prefixed(prefix: str, *names: str) -> dict[str, str]:
    return {f"{prefix}_{name}": name for name in names}


def _region(name: str, takes: Kind) -> Step:
    estimator = "wtban.features.regions:Region"
    return Step("region", name, estimator, fixed={"part": name}, takes=(takes,), gives=Kind.MASKED)


def _extractor(name: str, estimator: str, *parameters: Any, **more: Any) -> Step:
    more = {"takes": ANY_IMAGES, "gives": Kind.TABLE} | more
    return Step("extractor", name, f"wtban.features.{estimator}", *parameters, **more)


def _selector(name: str, estimator: str, *parameters: Any, **more: Any) -> Step:
    return Step("selector", name, f"wtban.selectors.{estimator}", *parameters, **more)


def _genetic(name: str, **fixed: str) -> Step:
    parameters = _same("k") | _prefixed("ga", "population", "generations", "crossover", "mutation")
    options = _prefixed("ga", "fitness", "fitness_epochs", "operators")
    more = {"fixed": fixed, "unseeded": ("ga_operators",)}
    return _selector(name, "genetic:GeneticSelector", parameters, options, **more)


def _model(name: str, estimator: str, *parameters: Any, **more: Any) -> Step:
    more["gives"] = Kind.PROBABILITIES
    return Step("model", name, f"wtban.models.{estimator}", *parameters, **more)


def _network(name: str, **more: Any) -> Step:
    parameters = _same("dense1", "dense2") | _TRAINING, _same("keep_epoch")
    fixed = {"architecture": name}
    return _model(name, "network:NetworkClassifier", *parameters, fixed=fixed, **more)


_ANOVA = "wtban.selectors.anova:anova"
_TRAINING = _same("dropout", "learning_rate", "batch_size", "epochs")

_RANKING = {
    "mutual_information": "MutualInformation",
    "relieff": "ReliefF",
    "extra_trees": "ExtraTrees",
}
_CLASSICAL = {
    "decision_tree": "sklearn.tree:DecisionTreeClassifier",
    "random_forest": "sklearn.ensemble:RandomForestClassifier",
    "gradient_boosting": "sklearn.ensemble:GradientBoostingClassifier",
}

STEPS = [
    _region("lungs", Kind.MASKED),
    _region("outside_lungs", Kind.MASKED),
    _region("whole", Kind.IMAGES),
    _extractor(
        "wavelet", "wavelet:WaveletFeatures", _same("wavelet", "level"), gives=Kind.COEFFICIENTS
    ),
    _extractor("eight_bands", "eight_bands:EightBands"),
    _extractor("deep", "deep:DeepFeatures", _same("backbone"), _same("input_size"), shared=True),
    _extractor("border", "border:BorderPixels"),
    _extractor("thumbnail", "thumbnail:Thumbnail", {}, _prefixed("thumbnail", "side")),
    _extractor(
        "radiomics",
        "radiomics:RadiomicsFeatures",
        {},
        _same("bin_width"),
        takes=(Kind.MASKED,),
        shared=True,
    ),
    _extractor(
        "wavelet_energy", "band_energy:WaveletEnergy", _same("wavelet", "level"), shared=True
    ),
    _extractor("shearlet_energy", "shearlet:ShearletEnergy", {}, _same("bands"), shared=True),
    _extractor("contourlet_energy", "contourlet:ContourletEnergy", shared=True),
    _extractor("columns", "imputing:MedianImputer", takes=(Kind.COLUMNS,)),
    Step(
        "scaler",
        "standard",
        "wtban.features.scaling:Standardizer",
        fixed={"copy": False},
        shared=True,
    ),
    _selector("bonferroni", "anova:BonferroniAnova", _same("alpha"), statistic=_ANOVA),
    _selector("top_k", "anova:TopKAnova", _same("k"), statistic=_ANOVA),
    _genetic("ga"),
    _genetic("seeded_ga", start="anova"),
    _selector("forward", "forward:ForwardSelector", _same("k")),
    _selector("random_k", "random:RandomSelector", _same("k")),
    _selector("fdr", "anova:FdrAnova", _same("alpha"), statistic=_ANOVA),
    _selector("mrmr", "mrmr:Mrmr", _same("k"), statistic=_ANOVA),
    *(
        _selector(name, f"ranking:{kind}", _same("k"), statistic=f"wtban.selectors.ranking:{name}")
        for name, kind in _RANKING.items()
    ),
    _selector("l1", "wrappers:L1Selector", {"l1_c": "C"}),
    _selector("rfe", "wrappers:RidgeRfe", _same("k")),
    _selector("boruta", "wrappers:Boruta", {}, _prefixed("boruta", "alpha", "rounds"), shared=True),
    Step("layout", "packed", "wtban.features.layouts:Packed", gives=Kind.IMAGES),
    Step(
        "layout",
        "reconstructed",
        "wtban.features.layouts:Reconstructed",
        takes=(Kind.COEFFICIENTS,),
        gives=Kind.IMAGES,
    ),
    _network("dense"),
    _network("mlp"),
    _network("cnn", takes=(*ANY_TABLE, Kind.IMAGES)),
    _model(
        "transfer",
        "transfer:TransferClassifier",
        _same("backbone", "dense1") | _TRAINING,
        _same("dense2", "fine_tune", "input_size", "augment", "schedule", "head", "keep_epoch"),
        takes=ANY_IMAGES,
        shared=True,
    ),
    _model("svm", "svm:RbfSvm", {"svm_c": "C"}),
    _model("elm", "elm:ElmClassifier", _prefixed("elm", "neurons", "activation") | {"elm_c": "C"}),
    *(Step("model", name, path, gives=Kind.PROBABILITIES) for name, path in _CLASSICAL.items()),
]

# Every name that a trial's parameters can have, in pipeline order.
PARAMETERS = list(dict.fromkeys(name for step in STEPS for name in (step.role, *step.arguments)))


def find_step(role: str, name: object, given: Iterable[str] = ()) -> Step:
    """`given` is the names of the parameters at hand, which a plug-in takes its own from."""
    if is_import_path(name):
        return plugin_step(role, str(name), given)
    known = {step.name: step for step in STEPS if step.role == role}
    if (spelt := str(name).lower()) not in known:
        raise InputError(
            f"{role} should be one of {listed(list(known), 50)}, or an import path; got {name!r}."
        )
    return known[spelt]


def chain_of(params: Mapping[str, object]) -> list[Step]:
    """The steps that `params` names, if they lead from the data to probabilities."""
    named = [find_step(role, params[role], params) for role in ROLES if role in params]
    kind = named[0].takes[0] if named and named[0].role in ("region", "extractor") else Kind.IMAGES
    if kind == Kind.MASKED and "region" not in params:
        raise InputError(f"{named[0].name} needs `region: lungs`, or `region: whole` for no masks.")
    steps = []
    for step in named:
        if step.role == "model" and kind in ANY_TABLE and kind not in step.takes:
            steps.append(find_step("layout", "packed" if kind == Kind.TABLE else "reconstructed"))
            kind = Kind.IMAGES
        if kind not in step.takes:
            raise InputError(
                f"{step.role} {step.name} takes {step.takes[0]}, but would get {kind}. "
                "Put a step that gives that before it, such as `extractor: wavelet`."
            )
        steps.append(step)
        kind = step.gives or kind
    if kind != Kind.PROBABILITIES:
        raise InputError("model is missing. Add one, such as `model: dense`.")
    return steps
