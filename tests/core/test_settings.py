from importlib import import_module
from pkgutil import walk_packages

import tisim
from tisim.core.settings import Settings
from tisim.predictors.neural.card import ModeSettings


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


def test_every_module_imports_and_every_group_of_keys_builds_on_this_python():
    """Groups are built on first use, and what pydantic accepts in them differs between Pythons."""
    for module in walk_packages(tisim.__path__, "tisim."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    groups = descendants(Settings)
    assert ModeSettings in groups
    assert all(group.model_rebuild(force=True) for group in groups if group.__module__.startswith("tisim."))


def test_a_frequency_is_stored_with_its_unit():
    assert ModeSettings(bandwidth="2.5Hz").model_dump(mode="json")["bandwidth"] == "2.5Hz"
