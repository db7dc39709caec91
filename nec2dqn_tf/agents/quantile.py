"""What the quantile agents share: N-step, double Q-learning of a whole return distribution."""

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import backend, distributions, equations, networks
from nec2dqn_tf.agents.learner import Learner
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import draw_seed, stream


class QuantileNetwork(keras.Model):
    """A torso ψ and a head. Calling it gives Q, (batch, actions)."""

    def __init__(self, config: Config, task: Task, random: np.random.Generator) -> None:
        super().__init__(autocast=False)
        self.torso = networks.torso(config, task, random)
        self.precision = config.precision
        self.features = self.torso.output_shape[1]
        self.add_head(config, task.actions, random)
        self.call(keras.Input(task.shape, dtype=task.dtype))  # creates the weights
        self.built = True

    def build(self, input_shape: tuple[int, ...]) -> None:
        """The layers build themselves."""

    def add_head(self, config: Config, actions: int, random: np.random.Generator) -> None:
        """Create the layers that follow the torso."""
        raise NotImplementedError

    def quantiles(self, states: Tensor, taus: Tensor) -> Tensor:
        """Return (batch, actions, N) quantiles at (batch, N) fractions, or at (1, N) for all."""
        raise NotImplementedError

    def mixed(self, layer: keras.layers.Dense, psi: Tensor, phi: Tensor) -> Tensor:
        """Return layer(ψ ⊙ φ), (batch, N, units). This product is most of an update's work."""
        if keras.backend.is_keras_tensor(psi):  # while the network is built, or exported
            return layer(psi[:, None] * phi)
        kernel, count = layer.kernel, phi.shape[-2]
        if backend.shapes_may_vary():  # over half of ψ's ReLUs are often off in a whole batch
            used = backend.live_columns(psi)
            psi, phi = (backend.rows(each, used, axis=-1) for each in (psi, phi))
            kernel = backend.rows(kernel.value, used)
        psi, phi, kernel = (ops.cast(each, self.precision) for each in (psi, phi, kernel))
        inputs = ops.reshape(psi[:, None] * phi, (psi.shape[0] * count, ops.shape(kernel)[0]))
        outputs = ops.cast(ops.matmul(inputs, kernel), "float32") + layer.bias
        return ops.reshape(layer.activation(outputs), (-1, count, layer.units))


class _Fractions(keras.layers.Layer):
    """Uniform draws inside a compiled update. Checkpoints hold its position, a variable."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seeds = keras.random.SeedGenerator(seed)

    def draw(self, rows: int, count: int) -> Tensor:
        return keras.random.uniform((rows, count), seed=self.seeds)


class QuantileLearner(Learner):
    """Quantile regression on the distributional Bellman target. Subclasses give the network."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        self.uniform = self.parts["uniform"] = _Fractions(draw_seed(stream(config.seed, "taus")))
        self._quantiles = backend.compiled(self.online.quantiles, xla=False)

    def quantiles(self, states: np.ndarray, taus: np.ndarray) -> np.ndarray:
        return self._quantiles(states, taus[None])

    def fractions(self, states: Tensor) -> Tensor:
        """Return fractions for one side of an update: (batch, N), or (1, N) for all."""
        rows = 1 if self.config.shared_fractions else states.shape[0]
        return self.uniform.draw(rows, self.config.fractions)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        best = ops.argmax(self.online(batch.next_states), axis=1)
        ahead = equations.of_actions(
            self.target.quantiles(batch.next_states, self.fractions(batch.states)), best
        )
        own = batch.rewards[:, None] + batch.discounts[:, None] * ahead
        return {"loss": self.regress(self.online, self.optimiser, batch, own)}

    def regress(
        self, network: QuantileNetwork, optimiser: networks.Optimiser, batch: Batch, targets: Tensor
    ) -> Tensor:
        """Step a network's distribution at the batch's (s, a) towards samples of a target one.

        A teacher's y has a loss of its own. Averaged into each sample, it would shrink the target.
        """
        taus = self.fractions(batch.states)

        def loss() -> Tensor:
            predictions = equations.of_actions(network.quantiles(batch.states, taus), batch.actions)
            taught, own = (
                distributions.quantile_loss(predictions, taus, samples, self.config.kappa)
                for samples in (batch.returns[:, None], targets)
            )
            return equations.blend(batch.teacher_share, taught, own)

        return optimiser.descend(loss, batch.weights)
