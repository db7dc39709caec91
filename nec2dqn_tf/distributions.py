"""The formulas of the quantile agents, as pure functions. The last axis runs over fractions τ."""

import numpy as np
from keras import ops

from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.equations import huber

COSINES = 64


def midpoints(count: int) -> np.ndarray:
    """The centres of `count` equal parts of [0, 1]."""
    return (np.arange(count, dtype=np.float32) + 0.5) / count


def middles(taus: Tensor) -> Tensor:
    """FQF's τ̂ᵢ = (τᵢ + τᵢ₊₁) / 2."""
    return (taus[..., :-1] + taus[..., 1:]) / 2


def wasserstein_slopes(at_ends: Tensor, at_middles: Tensor) -> Tensor:
    """FQF's ∂W₁/∂τᵢ = 2F⁻¹(τᵢ) − F⁻¹(τ̂ᵢ) − F⁻¹(τ̂ᵢ₋₁), for the N − 1 inner fractions."""
    return 2 * at_ends - at_middles[..., 1:] - at_middles[..., :-1]


def cosines(taus: Tensor) -> Tensor:
    """cos(πkτ) for k = 1..64, from which φ(τ) is made: a further axis of 64."""
    return ops.cos(taus[..., None] * (np.pi * np.arange(1, COSINES + 1)).astype(np.float32))


def quantile_loss(predictions: Tensor, taus: Tensor, targets: Tensor, kappa: float) -> Tensor:
    """Σᵢ meanⱼ |τᵢ − 1[δᵢⱼ < 0]| Huber_κ(δᵢⱼ) / κ, where δᵢⱼ = targetⱼ − predictionᵢ: (batch,)."""
    errors = targets[:, None, :] - predictions[:, :, None]
    asymmetry = ops.abs(taus[..., None] - ops.cast(errors < 0, "float32"))
    return ops.sum(ops.mean(asymmetry * huber(errors, kappa), axis=2), axis=1) / kappa


def knots(segments: int) -> np.ndarray:
    """NDQFN's fixed fractions: p₀ = 0.001, pᵢ = i / N, p_N = 0.999."""
    return np.linspace(0, 1, segments + 1, dtype=np.float32).clip(0.001, 0.999)


def knot_values(base: Tensor, increments: Tensor) -> Tensor:
    """qᵢ = Δ₀ + (1 / N) Σ_{j≤i} Δⱼ. They never decrease, because no increment is negative."""
    rises = ops.cumsum(increments, axis=-1) / increments.shape[-1]
    return ops.concatenate([base[..., None], base[..., None] + rises], axis=-1)


def interpolate(values: Tensor, taus: Tensor) -> Tensor:
    """P(τ): straight lines between the knots' values, and flat beyond the end knots.

    Values of (batch, actions, knots) and fractions of (batch, N) give (batch, actions, N).
    """
    p = knots(values.shape[-1] - 1)
    climbed = ops.clip((taus[..., None, :, None] - p[:-1]) / np.diff(p), 0, 1)  # of each segment
    rises = values[..., 1:] - values[..., :-1]
    return values[..., :1] + ops.sum(rises[..., None, :] * climbed, axis=-1)


def mean(values: Tensor) -> Tensor:
    """Q = Σ hᵢ (qᵢ + qᵢ₊₁) / 2: the area under P."""
    widths = np.diff(knots(values.shape[-1] - 1))
    return ops.sum((values[..., 1:] + values[..., :-1]) * widths, axis=-1) / 2


def distribution_error(first: Tensor, second: Tensor) -> Tensor:
    """DPE's bonus, ∫ |P₁ − P₂| dτ: a trapezium per segment, or two triangles where they cross."""
    gaps = first - second
    u, v = gaps[..., :-1], gaps[..., 1:]
    total = ops.abs(u) + ops.abs(v)
    heights = ops.where(u * v >= 0, total, ops.divide_no_nan(u * u + v * v, total))
    return ops.sum(heights * np.diff(knots(u.shape[-1])), axis=-1) / 2


def value_error(first: Tensor, second: Tensor) -> Tensor:
    """The value-based ablation, |Q₁ − Q₂|. It never exceeds `distribution_error`."""
    return ops.abs(mean(first - second))
