"""The tactics for each kind of claim, with those that give the plainest derivation first."""

from mercer.validity.tactics import geometry, kernels, one_variable, outputs, refuting
from mercer.validity.tactics.kernels import scale_mixtures
from mercer.validity.tactics.moves import Tactic
from mercer.validity.tactics.splitting import by_parameters, each_part, from_the_ends, grouped_parts, plain, rewritten
from mercer.validity.trusted.algebra.rewriting import distributed, expanded, factored, half_angles, together

_ANY_FORM = rewritten(together, factored, distributed, expanded)
_BY_GEOMETRY = (geometry.on_a_sphere, geometry.radial, geometry.on_a_line)
_REFUTING = (
    refuting.by_profile,
    refuting.by_great_circle,
    refuting.by_expansion,
    refuting.by_features,
    scale_mixtures,
    refuting.by_norm,
    refuting.on_fewer_axes,
)

TACTICS: dict[str, tuple[Tactic, ...]] = {
    "kernel": (
        *(plain, kernels.direct, kernels.one_point_factors, each_part, by_parameters),
        *(kernels.few_features, kernels.settled_choices),
        *(kernels.outer_functions, scale_mixtures, *_BY_GEOMETRY, kernels.conditioned, kernels.anchored),
        *(kernels.mirror_images, kernels.differences, kernels.gathered_sums, kernels.hidden_scaling),
        *(kernels.indicators, grouped_parts, _ANY_FORM, kernels.shared_scaling, kernels.inner_scaling),
    ),
    "variogram": (
        *(kernels.direct, plain, kernels.one_point_terms, each_part, kernels.few_features, kernels.settled_choices),
        *(kernels.outer_functions, *_BY_GEOMETRY, kernels.mirror_images, kernels.gathered_sums),
        *(kernels.hyperbolic_distances, kernels.of_a_sum, kernels.indicators, grouped_parts, _ANY_FORM),
    ),
    "monotone": (
        *(plain, one_variable.known_monotone, each_part, one_variable.without_unit),
        *(one_variable.composed, rewritten(together, factored)),
        *(one_variable.hyperbolic_form, one_variable.monotone_by_calculus, one_variable.in_a_root, grouped_parts),
    ),
    "series": (
        *(plain, one_variable.known_series, each_part, one_variable.series_by_calculus, grouped_parts),
        rewritten(factored),
    ),
    "profile": (
        *(
            one_variable.without_unit,
            one_variable.known_profiles,
            plain,
            each_part,
            one_variable.by_transform,
            one_variable.walks,
            one_variable.holes,
        ),
        grouped_parts,
        rewritten(distributed, half_angles),
    ),
    "block": (outputs.one_kernel, outputs.few_features, outputs.derivatives, outputs.spectra, outputs.parts),
    "no block": (outputs.negative_spectra,),
    **dict.fromkeys(
        ("nonnegative", "positive"), (kernels.settled_choices, kernels.signs, kernels.hyperbolic_distances)
    ),
    "no kernel": (*_REFUTING, kernels.one_point_factors),
    "no variogram": _REFUTING,
}
SLOW_TACTICS = TACTICS | {"no kernel": (refuting.by_integration, refuting.on_fewer_axes, kernels.one_point_factors)}
ENDS_FIRST = {kind: tactics if "block" in kind else (from_the_ends, *tactics) for kind, tactics in TACTICS.items()}
