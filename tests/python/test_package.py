"""The package as a whole, each time in a new process."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kiln

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd=None):
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def python(*arguments):
    return run(sys.executable, *arguments)


def examples_of(page):
    """Those that need only NumPy."""
    blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    examples = "\n".join(block for block in blocks if "torch" not in block)
    assert "assert" in examples
    return examples


def test_the_native_module_loads_at_first_use_and_no_array_library_does():
    show = "print({'kiln._kiln', 'numpy', 'torch', 'cupy'} & set(sys.modules))"
    code = f"import sys, kiln; {show}; from kiln import *; {show}"
    assert python("-c", code) == "set()\n{'kiln._kiln'}\n"


def test_the_command_has_the_packages_version():
    assert kiln.__version__ in python("-m", "kiln", "--version")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_hold(page):
    assert python("-c", examples_of(page)) == ""


def test_the_stubs_accept_the_manual_and_refuse_a_slip(tmp_path):
    mypy = shutil.which("mypy", path=CHECKOUT / ".cache/python/bin") or shutil.which("mypy")
    if mypy is None:
        pytest.skip("there is no mypy, which scripts/test installs")
    (tmp_path / "user.py").write_text(
        examples_of("docs/python.md")
        # In strict mode, it is an error to ignore a line that has none.
        + "handle.add_source('name', b'text')  # type: ignore[arg-type]\n"
    )
    (tmp_path / "kiln").symlink_to(Path(kiln.__file__).parent)
    options = ["--strict", "--allow-any-generics", "--no-site-packages"]
    assert "Success" in run(mypy, *options, "--ignore-missing-imports", "user.py", cwd=tmp_path)


def test_a_forked_child_is_told_to_make_its_own_handle():
    code = """
import os, sys, warnings
import kiln

def launch(handle):
    handle.add_source("empty.hip", 'extern "C" __global__ void empty() {}')
    handle.add_kernel("", "", "empty.hip", "empty", [1], [1])()

handle = kiln.Handle(backend="host")
launch(handle)
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    try:
        launch(handle)
    except kiln.Error as error:
        print(error)
    launch(kiln.Handle(backend="host"))
    sys.exit()
sys.exit(os.wait()[1] != 0)
"""
    assert "fork" in python("-c", code)
