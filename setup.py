"""The package. Tool settings are in pyproject.toml."""

from setuptools import find_packages, setup

OPTIONAL = [
    "imageio-ffmpeg>=0.5",
    "jax>=0.10",
    "minari>=0.6",
    "submitit>=1.5.4",
    "tensorboard>=2.20",
]

setup(
    name="nec2dqn-tf",
    description="NEC2DQN and NDQFN in TensorFlow and Keras",
    python_requires=">=3.11",
    packages=find_packages(include=["nec2dqn_tf*"]),
    license="MIT",
    package_data={"nec2dqn_tf": ["py.typed"]},
    install_requires=[
        "ale-py>=0.12",
        "cloudpickle>=3.0",
        "filelock>=3.12",
        "gymnasium>=1.4",
        "joblib>=1.4",
        "keras>=3.16",
        "matplotlib>=3.10",
        "numba>=0.61.2",
        "numpy>=2.2",
        "opencv-python-headless>=4.10.0.84",
        "pandas>=2.2.3",
        "pillow>=10.1",
        "psutil>=5.9.4",
        "scikit-learn>=1.9",
        "tensorflow>=2.22",
        "threadpoolctl>=3.5",
        "tqdm>=4.66",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]"],
        "jax": ["jax>=0.10"],
        "video": ["imageio-ffmpeg>=0.5"],
        "minari": ["minari>=0.6"],
        "slurm": ["submitit>=1.5.4"],
        "tensorboard": ["tensorboard>=2.20"],
        "dev": [*OPTIONAL, "mypy", "pytest", "pytest-xdist", "ruff"],
    },
    entry_points={"console_scripts": ["nec2dqn = nec2dqn_tf.cli:main"]},
)
