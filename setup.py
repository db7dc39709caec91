"""The package. Tool settings are in pyproject.toml."""

from setuptools import find_packages, setup

OPTIONAL = [
    "imageio-ffmpeg>=0.8",
    "jax>=0.12",
    "minari>=0.6",
    "submitit>=1.5.4",
    "tensorboard>=2.22",
]

setup(
    name="nec2dqn-tf",
    description="NEC2DQN and NDQFN in TensorFlow and Keras",
    python_requires=">=3.14",
    packages=find_packages(include=["nec2dqn_tf*"]),
    license="MIT",
    package_data={"nec2dqn_tf": ["py.typed"]},
    install_requires=[
        "ale-py>=0.12",
        "cloudpickle>=3.1",
        "filelock>=4.7",
        "gymnasium>=1.4",
        "joblib>=1.6",
        "keras>=3.16",
        "matplotlib>=3.11",
        "numba>=0.68",
        "numpy>=2.5",
        "opencv-python-headless>=5.1",
        "pandas>=3.1",
        "pillow>=13.1",
        "psutil>=7.2",
        "scikit-learn>=1.10",
        "tensorflow>=2.22",
        "threadpoolctl>=3.8",
        "tqdm>=4.70",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]"],
        "jax": ["jax>=0.12"],
        "video": ["imageio-ffmpeg>=0.8"],
        "minari": ["minari>=0.6"],
        "slurm": ["submitit>=1.5.4"],
        "tensorboard": ["tensorboard>=2.22"],
        "dev": [*OPTIONAL, "mypy", "pytest", "pytest-xdist", "ruff"],
    },
    entry_points={"console_scripts": ["nec2dqn = nec2dqn_tf.cli:main"]},
)
