"""Atari games under the protocol of the Double DQN paper, straight on the emulator."""

import ale_py
import cv2
import numpy as np

from nec2dqn_tf.config import SCREEN, Config
from nec2dqn_tf.world import Outcome, World

FRAME_SKIP = 4
MOST_NOOPS = 30

# These stand still under no-ops, and start on FIRE. So does Bowling, but there FIRE is the throw.
WAIT_FOR_FIRE = frozenset({"breakout", "chopper_command", "riverraid"})


def shrink(grey: np.ndarray) -> np.ndarray:
    """Resize a grey image to 84×84."""
    return cv2.resize(grey, (SCREEN, SCREEN), interpolation=cv2.INTER_AREA)


class Atari(World):
    """One game. The emulator neither skips frames nor repeats actions: this class does both."""

    frames_per_step = FRAME_SKIP
    history = 4
    frame_shape = (SCREEN, SCREEN)

    def __init__(self, game: str, config: Config, mode: int | None, difficulty: int | None) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.loadROM(str(ale_py.roms.get_rom_path(game)))
        if mode is not None:
            self.ale.setMode(mode)
        if difficulty is not None:
            self.ale.setDifficulty(difficulty)
        self.power_on = self.ale.cloneState(include_rng=True)
        self.buttons = self.ale.getMinimalActionSet()
        self.actions = len(self.buttons)
        self.screens = np.zeros((2, *self.ale.getScreenDims()), np.uint8)
        self.waits_for_fire = game in WAIT_FOR_FIRE
        self.config = config

    def begin(self, seed: int) -> np.ndarray:
        # Consoles keep some memory over a reset, and an episode must depend on its seed alone.
        self.ale.restoreState(self.power_on)
        self.ale.reset_game()
        self.random = np.random.default_rng(seed)
        self.held = ale_py.Action.NOOP
        # Consecutive seeds, which the episodes of a test have, get different starts.
        for _ in range(1 + seed * 7 % MOST_NOOPS):
            self.ale.act(ale_py.Action.NOOP)
        self._serve()
        self.ale.getScreenGrayscale(self.screens[0])
        return shrink(self.screens[0])

    def advance(self, action: int) -> Outcome:
        lives, score = self.ale.lives(), 0.0
        for frame in range(FRAME_SKIP):
            if not self.config.sticky or self.random.random() >= self.config.sticky:
                self.held = self.buttons[action]
            score += self.ale.act(self.held)
            if frame >= FRAME_SKIP - 2:
                self.ale.getScreenGrayscale(self.screens[frame % 2])
        over = self.ale.game_over(with_truncation=False)
        died = self.ale.lives() < lives
        if died and not over:
            score += self._serve()
        return Outcome(
            frame=shrink(np.maximum(*self.screens)),
            score=score,
            reward=max(-1.0, min(1.0, score)) if self.config.clip_rewards else score,
            terminal=over or (died and self.config.life_ends_return),
            last=over,
        )

    def picture(self) -> np.ndarray:
        return self.ale.getScreenRGB()

    def action_names(self) -> list[str]:
        return [button.name for button in self.buttons]

    def _serve(self) -> float:
        presses = FRAME_SKIP if self.waits_for_fire else 0
        return sum(self.ale.act(ale_py.Action.FIRE) for _ in range(presses))
