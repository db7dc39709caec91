"""Reading run folders of format 1. The files themselves change only when the run is resumed."""

import json
from pathlib import Path
from typing import Any

from nec2dqn_tf import checkpoint
from nec2dqn_tf.config import SETTINGS, Config

# The settings that a record may lack, and what a run from before each one really did.
ADDED: dict[str, Any] = dict(env_kwargs={}, init_from="", flatten=False, loss="sum")
ADDED |= dict(precision="float32", prioritised=False, gradient_norm=0.0, teacher="none")
ADDED |= dict.fromkeys(("priority_exponent", "importance_start", "importance_steps"))
ADDED |= dict.fromkeys(("projection_size", "mfec_neighbours", "fraction_learning_rate"))
ADDED |= dict.fromkeys(("demonstrations", "pretraining", "margin"))
ADDED |= dict(stepwise=False, shared_fractions=True, keys="learnt", handover="linear")
ADDED |= dict(imitation=0.0, decay_steps=0, error_clip=1.0)


def upgraded_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return a config.json as this release would have written it for the same run."""
    # A setting of some agents only is there if an older one of its group is.
    groups = {SETTINGS[name].group for name in SETTINGS if record.get(name) is not None}
    groups |= {"handover"} if record.get("teacher_n_step") is not None else set()
    groups |= {"teachable"} if "learner" in groups and "handover" not in groups else set()
    for name, value in ADDED.items():
        taken = not groups.isdisjoint(SETTINGS[name].group.split() or [""])
        record = {name: value if taken else None} | record
    if missing := SETTINGS.keys() - record.keys():
        raise KeyError(min(missing))
    if record["format"] == 1:
        if record["env"] == "Corridor-v0":
            record["env"] = "nec2dqn/Corridor-v0"
        if record["teacher_n_step"] and record["fresh_targets"] is False:
            record["n_step"] = record["teacher_n_step"]  # which outlived the teacher
    return record


def upgrade_checkpoint(outline: dict[str, Any]) -> None:
    """Rearrange a checkpoint's outline.

    Two things are read as they are: variables that are numbered, and keys without origins.
    """
    training, task = outline["training"], outline["task"]
    agent = training["agent"]
    if "student" in agent:
        teacher, student = agent["teacher"], agent["student"]
    else:
        teacher, student = (agent, None) if "dictionaries" in agent else (None, agent)
    # The schedule hears the step after it is restored, and works λ out from that.
    schedule = {"share": float(teacher is not None)}
    training["agent"] = {"schedule": schedule, "teacher": teacher, "student": student}
    training["episode"] = {name: training[name] for name in ("actions", "values", "fingerprint")}
    training["episode"] |= {"keys": teacher["keys"] if teacher else [], "stored": 0}
    task["dtype"] = "uint8" if len(task["shape"]) == 3 else "float32"
    outline["logs"] = {log: {"bytes": length} for log, length in outline["logs"].items()}
    outline.update(evaluated=outline["tested"], closing=None, interface=None)


def environment_settings(config: Config, path: Path) -> dict[str, Any]:
    """Return the settings that give a run of format 1 the environment that it really had.

    That release played the stock game for any Atari id, and flattened all but plain screens.
    """
    import gymnasium as gym

    from nec2dqn_tf import envs

    with envs.make(config) as environment:
        spec = gym.registry.get(str(config.env).rpartition(":")[2])
        if environment.stock_game or spec is None:
            return {}
        if "AtariEnv" in str(spec.entry_point):
            game = spec.kwargs["game"].title().replace("_", "")
            options = {n: spec.kwargs[n] for n in ("mode", "difficulty") if n in spec.kwargs}
            return {"env": f"ALE/{game}-v5", "env_kwargs": options}
        with checkpoint.opened(path) as state:
            flattened = len(state["task"]["shape"]) == 2
        return {"flatten": flattened and environment.observations.could_be_picture}


def flat_interface(shape: tuple[int, ...]) -> str:
    """Describe observations as format 1 took them, for a run whose environment is not at hand."""
    screen = ["Box", "0", "255", list(shape[1:]), "uint8"]
    space = screen if len(shape) == 3 else ["Box", "-inf", "inf", list(shape[1:]), "float32"]
    return json.dumps({"space": space, "stack": 0, "flatten": False, "first_action": None})
