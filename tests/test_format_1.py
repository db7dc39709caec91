"""Run folders that the release of format 1 wrote. `fixtures/make_format_1.py` made them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from nec2dqn_tf import load


@pytest.mark.parametrize("name", ["vector-before-cs", "vector-after-cs", "quantile"])
def test_an_old_agent_gives_the_q_that_it_gave(name, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "fixtures/format-1.tar.xz", tmp_path)
    expected = json.loads((tmp_path / name / "expected.json").read_text())["q"]
    np.testing.assert_allclose(load(tmp_path / name).q_values([1, 0, 0, 0]), expected, atol=1e-5)
