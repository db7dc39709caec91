"""Atari games under the protocol of the Double DQN paper, straight on the emulator."""

import ale_py
import gymnasium as gym
import numpy as np
from ale_py.registration import rom_id_to_name

from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment, Outcome
from nec2dqn_tf.envs.observations import SCREEN, Observations, shrink
from nec2dqn_tf.errors import UserError

FRAME_SKIP = 4
MOST_NOOPS = 30
OPTIONS = ("mode", "difficulty", "full_action_space")  # the --env-kwargs of a stock game

# These stand still under no-ops, and start on FIRE. So does Bowling, but there FIRE is the throw.
# Each has the frames to wait first, since two of them ignore FIRE while they scroll into view.
WAIT_FOR_FIRE = {"breakout": 0, "chopper_command": 128, "riverraid": 128}


def stock_game(env_id: str) -> str | None:
    """Return the game of an id that is as ALE registers it. Any other id is a user's own."""
    spec = gym.registry.get(env_id.rpartition(":")[2])
    if spec is None or spec.entry_point != "ale_py.env:AtariEnv" or spec.additional_wrappers:
        return None
    game = spec.kwargs.get("game", "")
    name = rom_id_to_name(game)
    ids = [f"ALE/{name}-v5", *(f"{name}{kind}-v{v}" for kind in ("", "NoFrameskip") for v in "04")]
    changed = spec.kwargs.get("obs_type", "rgb") != "rgb" or any(map(spec.kwargs.get, OPTIONS))
    return game if spec.id in ids and not changed else None


class Atari(Environment):
    """One game. The emulator neither skips frames nor repeats actions: this class does both."""

    frames_per_step = FRAME_SKIP
    observations = Observations(gym.spaces.Box(0, 255, (SCREEN, SCREEN), np.uint8))
    stock_game = True

    def __init__(self, game: str, config: Config) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.loadROM(str(ale_py.roms.get_rom_path(game)))
        self._choose(config)
        self.power_on = self.ale.cloneState(include_rng=True)
        every = config.env_kwargs.get("full_action_space")
        self.buttons = self.ale.getLegalActionSet() if every else self.ale.getMinimalActionSet()
        self.actions = len(self.buttons)
        self.screens = np.zeros((2, *self.ale.getScreenDims()), np.uint8)
        self.frames_before_fire = WAIT_FOR_FIRE.get(game)
        self.config = config

    def reset(self, seed: int) -> np.ndarray:
        # Consoles keep some memory over a reset, and an episode must depend on its seed alone.
        self.ale.restoreState(self.power_on)
        self.ale.reset_game()
        self.random = np.random.default_rng(seed)
        self.held = ale_py.Action.NOOP
        # Consecutive seeds, which the episodes of an evaluation have, get different starts.
        for _ in range(1 + seed * 7 % MOST_NOOPS):
            self.ale.act(ale_py.Action.NOOP)
        self._serve()
        self.ale.getScreenGrayscale(self.screens[0])
        self.observation = shrink(self.screens[0])
        return self.observation

    def step(self, action: int) -> Outcome:
        lives, buttons = self.ale.lives(), []
        for _ in range(FRAME_SKIP):
            if not self.config.sticky or self.random.random() >= self.config.sticky:
                self.held = self.buttons[action]
            buttons.append(self.held)
        score = self._press(buttons)
        died = self.ale.lives() < lives
        if died and not self.ale.game_over(with_truncation=False):
            score += self._serve()
        over = self.ale.game_over(with_truncation=False)
        self.observation = shrink(np.maximum(*self.screens))
        return Outcome(
            frame=self.observation,
            score=score,
            reward=max(-1.0, min(1.0, score)) if self.config.clip_rewards else score,
            terminal=over or (died and self.config.life_ends_return),
            last=over,
        )

    def render(self) -> np.ndarray:
        return self.ale.getScreenRGB()

    def action_names(self) -> list[str]:
        return [button.name for button in self.buttons]

    def _press(self, buttons: list[ale_py.Action]) -> float:
        """Play a frame with each button, keep the last two screens, and return the score."""
        score = 0.0
        for left, button in zip(range(len(buttons) - 1, -1, -1), buttons, strict=True):
            score += self.ale.act(button)
            if left < 2:
                self.ale.getScreenGrayscale(self.screens[left])
        return score

    def _serve(self) -> float:
        if self.frames_before_fire is None:
            return 0.0
        waiting = [ale_py.Action.NOOP] * self.frames_before_fire
        return self._press(waiting + [ale_py.Action.FIRE] * FRAME_SKIP)

    def _choose(self, config: Config) -> None:
        for name in config.env_kwargs.keys() - OPTIONS:
            raise UserError(
                f"a stock Atari game takes {', '.join(OPTIONS)} as --env-kwargs, not {name}; "
                "for another protocol, give --env a function that makes the game"
            )
        for name, choices, choose in (
            ("mode", self.ale.getAvailableModes(), self.ale.setMode),
            ("difficulty", self.ale.getAvailableDifficulties(), self.ale.setDifficulty),
        ):
            if (value := config.env_kwargs.get(name)) is not None:
                if value not in choices:
                    raise UserError(f"the {name} of {config.env} must be one of {choices}")
                choose(value)
