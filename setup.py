from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

here = Path(__file__).resolve().parent
manifest = ElementTree.parse(here / "package.xml")
requirements = [
    line
    for name in ("requirements-lean.txt", "requirements.txt")
    for line in (here / name).read_text().splitlines()
]

setup(
    name="suplid_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license="Apache-2.0; of the bundled models, only `open` is for commercial use",
    python_requires=">=3.10",
    packages=find_packages(include=["suplid_ros*"]),
    package_data={
        "suplid_ros": [
            "py.typed",
            "models/bundled/*.md",
            "models/bundled/*/*",
            *(f"*/*.{kind}" for kind in ("html", "css", "js")),
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/suplid_ros"]),
        # For `ros2 run` and launch. The commands below go on PATH, whichever tool installs them.
        ("lib/suplid_ros", glob("scripts/*")),
        ("share/suplid_ros", ["package.xml"]),
        ("share/suplid_ros/launch", glob("launch/*.launch.py")),
        ("share/suplid_ros/config", glob("config/*")),
    ],
    install_requires=[
        line.partition("#")[0].strip() for line in requirements if line[:1].isalpha()
    ],
    extras_require={"ray": ["ray>=2.40"], "faiss-gpu": ["faiss-gpu"], "test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "suplid = suplid_ros.cli.main:main",
            "suplid_node = suplid_ros.ros.node.main:main",
        ]
    },
)
