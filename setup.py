"""Package metadata. constraints.txt pins the exact versions that are tested together."""

import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
PACKAGES = ("subchar_tf", "tfrecords_builder", "export", "trainer")

setup(
    name="subchar-tf",
    version=re.findall(r'__version__ = "(.+)"', (ROOT / "subchar_tf/__init__.py").read_text())[0],
    description="Sub-character translation for Chinese, Japanese and English in TensorFlow",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    license_files=["LICENSE", "NOTICE"],
    python_requires=">=3.11,<3.14",
    packages=find_packages(include=[f"{name}*" for name in PACKAGES]),
    package_data={"": ["py.typed", "*.txt", "*.html", "data/*"]},
    install_requires=[
        "absl-py>=2.3,<3",
        "filelock>=3.15",
        "flask>=3.1,<4",
        "fugashi>=1.3,<2",
        "gensim>=4.4,<5",
        "ipadic>=1,<2",
        "jieba>=0.42,<0.43",
        "keras>=3.15,<3.16",
        "noto-cjk-sans-jp-regular==0.0.1",
        "numpy>=2",
        "opencc>=1.1,<2",
        "pillow>=10.1",
        "pygal>=3.0,<4",
        "sacrebleu>=2.5,<3",
        "sacremoses>=0.1,<1",
        "scipy>=1.13",
        "sentencepiece>=0.2.3,<0.3",
        # jieba imports pkg_resources, whose older releases crash on Python 3.12.
        "setuptools>=68; python_version >= '3.12'",
        "tabulate>=0.9",
        "tensorboard>=2.20,<3",
        "tensorflow>=2.21,<2.22",
        "tensorflow-serving-api>=2.21,<2.22",
        "tensorflow-text>=2.21,<2.22",
        "tqdm>=4.66",
        "waitress>=3.0.2,<4",
    ],
    extras_require={
        # cuDNN 9.11 drops the V100.
        "gpu": ["tensorflow[and-cuda]>=2.21,<2.22", "nvidia-cudnn-cu12<9.11"],
        "dev": [
            "hypothesis",
            "import-linter",
            "keras-nlp>=0.32,<0.33",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "pyyaml",
            "ruff",
            "types-waitress",
        ],
    },
)
