import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from tisim.core.blame import Blame, UserCodeError
from tisim.core.errors import InputError
from tisim.core.targets import Target

SOURCE = """
class Arm:
    def __init__(self, env, mass=1, table=None, rng=None):
        self.given = env, mass, rng
        1 / mass
"""
NUMBERS = count()


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    name = f"arms{next(NUMBERS)}"
    Path(f"{name}.py").write_text(SOURCE)
    yield name
    sys.modules.pop(name, None)


def test_a_path_a_mapping_and_the_class_itself_name_the_same(module):
    by_path = Target.parse(f"{module}:Arm", "arm")
    by_class = Target.parse({"_target_": by_path.code, "mass": 3}, "arm")
    assert (by_class.path, by_class.name) == (f"{module}.Arm", "Arm")
    assert by_class.digests() == by_path.digests() != {}
    assert by_class.build("env", rng=7, unwanted=8).given == ("env", 3, 7)


def test_the_digests_follow_the_code_and_the_files_that_options_name(module):
    def digests():
        sys.modules.pop(module, None)
        return Target.parse({"_target_": f"{module}.Arm", "table": "gains.txt"}, "arm").digests()

    Path("gains.txt").write_text("1")
    first = digests()
    assert digests() == first
    Path("gains.txt").write_text("22")
    Path(f"{module}.py").write_text(f"{SOURCE}# edited")
    assert [name for name, digest in digests().items() if digest != first[name]] == ["code", "file gains.txt"]


def test_classes_that_no_import_reaches_have_paths_and_digests_of_their_own():
    one, other = (Target.parse(type("Local", (), {}), "arm") for _ in range(2))
    assert Target.parse(one.path, "arm").code is one.code
    assert one.name == other.name == "Local"
    assert one.digests() == Target.parse(one.code, "arm").digests() != other.digests()


def test_an_error_names_the_class_and_the_line(module):
    with pytest.raises(UserCodeError, match=rf"^arm {module}.Arm: ZeroDivisionError: .*\.py, line 5\)$"):
        Target.parse({"_target_": f"{module}.Arm", "mass": 0}, "arm").build("env")
    with pytest.raises(InputError, match=f"^arm {module}.Arm: .*unexpected keyword argument 'mas'"):
        Target.parse({"_target_": f"{module}.Arm", "mas": 0}, "arm").build("env")


def test_a_module_that_raises_is_named(module):
    Path(f"{module}.py").write_text("\nundefined")
    with pytest.raises(InputError, match=rf"cannot import .*NameError.*{module}.py, line 2"):
        Target.parse(f"{module}.Arm", "arm")


@pytest.mark.parametrize(
    ("values", "cause"), [([1, np.nan], "holds a NaN"), ([1], r"shape \(1,\), not \(2,\)"), (None, "real")]
)
def test_a_result_that_cannot_be_used_is_refused_by_name(values, cause):
    with pytest.raises(InputError, match=f"^metric jerk: its result.*{cause}"):
        Blame("metric jerk").array(values, (2,))
