"""The equations of the NEC2DQN paper, as pure functions under the paper's numbers.

Termination is a discount of zero. The returns run in NumPy, and the networks' targets and losses
inside compiled updates. The dictionary's equations take arrays, for NEC, or tensors, for the layer.
"""

import numpy as np
from keras import ops

from nec2dqn_tf.backend import Tensor


def linear_schedule(start: float, final: float, duration: int, step: int) -> float:
    """Move from `start` to `final` over `duration` steps, then stay there."""
    return final if step >= duration else start + (final - start) * step / duration


def epsilon_greedy(values: np.ndarray, epsilon: float, random: np.random.Generator) -> int:
    """Equation 3: any action with probability ε, and otherwise the best."""
    return int(random.integers(len(values)) if random.random() < epsilon else values.argmax())


def of_actions(values: Tensor, actions: Tensor) -> Tensor:
    """Pick each row's action: (batch, actions, ...) and (batch,) give (batch, ...)."""
    chosen = ops.one_hot(actions, values.shape[1])
    return ops.sum(values * ops.reshape(chosen, (*chosen.shape, *[1] * (values.ndim - 2))), axis=1)


def max_value(target_q: Tensor) -> Tensor:
    """The bootstrap of equation 4: max_a Q(s′, a; θ⁻). Q is (batch, actions)."""
    return ops.max(target_q, axis=1)


def double_value(online_q: Tensor, target_q: Tensor) -> Tensor:
    """The bootstrap of equation 8: Q(s′, argmax_a Q(s′, a; θ); θ⁻). Q is (batch, actions)."""
    return of_actions(target_q, ops.argmax(online_q, axis=1))


def kernel(squared_distances: Tensor, delta: float) -> Tensor:
    """Equation 11: k(h, hᵢ) = 1 / (‖h − hᵢ‖² + δ)."""
    return 1 / (squared_distances + delta)


def matching_kernel(queries: Tensor, squared_distances: Tensor) -> Tensor:
    """MFEC's: a key that is the query, but for rounding, outweighs the rest, which are equal."""
    matches = squared_distances <= 1e-10 * _total(queries * queries)[..., None]
    as_numbers = (
        matches.astype("f") if isinstance(matches, np.ndarray) else ops.cast(matches, "float32")
    )
    return 1 + 1e12 * as_numbers


def weights(kernels: Tensor) -> Tensor:
    """Equation 9: wᵢ = k(h, hᵢ) / Σⱼ k(h, hⱼ), along the last axis."""
    return kernels / _total(kernels)[..., None]


def dictionary_q(weights: Tensor, values: Tensor) -> Tensor:
    """Equation 10: Q = Σᵢ wᵢ vᵢ, along the last axis. With no neighbours it is 0."""
    return _total(weights * values)


def _total(terms: Tensor) -> Tensor:
    return terms.sum(axis=-1) if isinstance(terms, np.ndarray) else ops.sum(terms, axis=-1)


def dictionary_q_by_key(offsets: np.ndarray, kernels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The derivative of equations 9 to 11: ∂Q/∂hᵢ = 2 wᵢ kᵢ (vᵢ − Q)(h − hᵢ).

    `offsets` is h − hᵢ, (batch, p, key size). The other two derivatives follow from this one and
    from equation 10: ∂Q/∂h = −Σᵢ ∂Q/∂hᵢ, and ∂Q/∂vᵢ = wᵢ.
    """
    w = weights(kernels)
    return (2 * w * kernels * (values - dictionary_q(w, values)[:, None]))[..., None] * offsets


def rewritten_value(value: Tensor, target: Tensor, alpha: float) -> Tensor:
    """Equation 12: Qᵢ ← Qᵢ + α (Q⁽ᴺ⁾ − Qᵢ)."""
    return value + alpha * (target - value)


def blend(share: Tensor, teacher: Tensor, student: Tensor) -> Tensor:
    """Equation 24: Q_N2D = λ Q_NEC + (1 − λ) Q_DQN."""
    return share * teacher + (1 - share) * student


def teacher_share(step: int, change_step: int) -> float:
    """Equation 25: λ(t) = 1 − t / CS before CS, and 0 from then on."""
    return linear_schedule(1.0, 0.0, change_step, step)


def n_step_returns(
    rewards: np.ndarray, discounts: np.ndarray, next_values: np.ndarray, n: int
) -> np.ndarray:
    """Equations 13 and 26: yₜ = Σⱼ γʲ rₜ₊ⱼ + γᴺ max_a Q(sₜ₊ₙ, a), for each step of an episode.

    `next_values[t]` is max_a Q(sₜ₊₁, a). The last N steps bootstrap from the last of them.
    """
    returns = next_values
    for _ in range(min(n, len(rewards))):
        earlier = rewards + discounts * returns
        returns = np.append(earlier[1:], next_values[-1])
    return earlier


def huber(errors: Tensor, kappa: float = 1.0) -> Tensor:
    """The loss of equations 27 and 28, per error: quadratic within κ of zero, linear beyond."""
    size = ops.abs(errors)
    inner = ops.minimum(size, kappa)
    return inner * (size - inner / 2)


def margin_loss(q: Tensor, actions: Tensor, margin: float) -> Tensor:
    """DQfD's max_a [Q(s, a) + margin · 1(a ≠ a_E)] − Q(s, a_E). Q is (batch, actions)."""
    others = 1 - ops.one_hot(actions, q.shape[1])
    return ops.max(q + margin * others, axis=1) - of_actions(q, actions)


def huber_and_slope(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same loss at κ = 1 with its derivative, for the dictionary's hand-written gradient."""
    slope = errors.clip(-1, 1)
    return slope * (errors - slope / 2), slope
