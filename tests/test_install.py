import gzip
import os
import subprocess
import sys
import zipfile

from tests.builders import CASES, ROOT, SAMPLE


def test_a_wheel_plans_from_elsewhere_with_nowhere_to_cache(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert (
        "CC BY 4.0"
        in (site / "geodbscan" / "inputs" / "geography" / "towns-NOTICE.txt").read_text()
    )
    # A file where each cache folder would go stops even root from writing one.
    for package in site.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    home = str(site / "geodbscan" / "py.typed")
    environment = os.environ | {"PYTHONPATH": str(site), "HOME": home, "XDG_CACHE_HOME": home}
    environment.pop("NUMBA_CACHE_DIR", None)
    options = ["--eps", "50", "--min-samples", "10", "--out", "out"]
    command = [sys.executable, "-m", "geodbscan", "plan", CASES / "clean.csv", *options]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.startswith("3 stations"), done.stderr
    assert done.stderr.count("Compiling") == 1


def test_the_sample_is_what_its_generator_makes(tmp_path):
    subprocess.run([sys.executable, ROOT / "data" / "generate.py", tmp_path], check=True)
    assert len(list(tmp_path.iterdir())) == 5
    for made in tmp_path.iterdir():
        read = gzip.decompress if made.suffix == ".gz" else bytes
        assert read(made.read_bytes()) == read(SAMPLE.with_name(made.name).read_bytes())
