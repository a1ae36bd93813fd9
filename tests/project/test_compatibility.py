"""What a release has promised. The files under `released/` are only ever added to.

To record a new release: python tests/project/record_release.py
"""

import inspect
import json
import pickle
from pathlib import Path

import pytest

import errbridge
from errbridge._cli import main
from project.record_release import public_api
from support.native import ROOT

RELEASES = sorted(Path(__file__).with_name("released").iterdir())


def broken(before, now):
    """Why a call that suited the parameters `before` might not suit those `now`."""
    kinds = inspect.Parameter
    by_name = {name: (kind, default) for name, kind, default in now}
    for index, (name, kind, default) in enumerate(before):
        if kind <= kinds.POSITIONAL_OR_KEYWORD and (
            index >= len(now) or now[index][:2] != [name, kind]
        ):
            yield f"`{name}` has moved"
        elif name not in by_name:
            yield f"`{name}` has gone"
        elif default is not None and by_name[name][1] != default:
            yield f"the default of `{name}` has changed"
    old = {name for name, _, _ in before}
    for name, kind, default in now:
        if (
            name not in old
            and default is None
            and kind not in (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
        ):
            yield f"`{name}` is new and required"


def test_the_comparison_can_fail():
    assert list(broken([["a", 1, None], ["b", 3, "1"]], [["c", 1, None], ["b", 3, "2"]])) == [
        "`a` has moved",
        "the default of `b` has changed",
        "`c` is new and required",
    ]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
class TestRelease:
    def test_python_names_and_signatures(self, release):
        now = public_api()
        for name, parameters in json.loads((release / "api.json").read_text()).items():
            assert name in now
            assert list(broken(parameters or [], now[name] or [])) == [], name

    def test_headers(self, release):
        for name in (release / "headers.txt").read_text().split():
            assert Path(errbridge.get_include(), name).exists()

    def test_the_catalog(self, release):
        assert (
            main(
                [
                    "check",
                    str(ROOT / "errors"),
                    "--against",
                    str(release / "catalog.errbridge.json"),
                ]
            )
            == 0
        )

    def test_stored_errors_open_whole(self, release):
        stored = json.loads((release / "error.json").read_text())
        for error in (
            errbridge.Error.from_dict(stored),
            pickle.loads((release / "error.pickle").read_bytes()),
        ):
            assert type(error) is errbridge.DTypeError
            assert {key: error.to_dict()[key] for key in stored} == stored

    @pytest.mark.unsanitized
    def test_a_stored_baseline(self, release):
        from errbridge.audit import _baseline

        assert _baseline.read(release / "baseline.json") == {"_ZN2ns3fooEv": {"libcpu", "libcuda"}}
