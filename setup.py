"""The package. Tool settings are in pyproject.toml."""

from setuptools import find_packages, setup

OPTIONAL = ["imageio-ffmpeg", "jax>=0.10", "submitit>=1.5", "tensorboard"]

setup(
    name="nec2dqn-tf",
    description="NEC2DQN and NDQFN in TensorFlow and Keras",
    python_requires=">=3.11",
    packages=find_packages(include=["nec2dqn_tf*"]),
    install_requires=[
        "ale-py>=0.12",
        "filelock>=3.12",
        "gymnasium>=1.4",
        "joblib",
        "keras>=3.16",
        "matplotlib>=3.10",
        "numpy>=2.1",
        "opencv-python-headless",
        "pandas>=2.2",
        "pillow>=10.1",
        "psutil",
        "scikit-learn>=1.9",
        "scipy>=1.15",
        "tensorflow>=2.22",
        "threadpoolctl",
        "tqdm",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]"],
        "jax": ["jax>=0.10"],
        "video": ["imageio-ffmpeg"],
        "slurm": ["submitit>=1.5"],
        "tensorboard": ["tensorboard"],
        "dev": [*OPTIONAL, "mypy", "pytest", "pytest-xdist", "ruff"],
    },
    entry_points={"console_scripts": ["nec2dqn = nec2dqn_tf.cli:main"]},
)
