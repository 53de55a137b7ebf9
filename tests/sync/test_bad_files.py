"""Whatever a carrier brings, no memory is hurt."""

import json
import shutil

import pytest

from abhimem.core import outside
from abhimem.sync.machines import Machine
from tests.helpers import PNPM, files_holding, run
from tests.sync.conftest import sync

BILLING = "Priya owns billing."
FAULTS = {
    "half": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "zeros": lambda data: bytes(len(data)),
    "flipped": lambda data: data.replace(b'"', b"'", 9),
    "binary": lambda data: bytes(range(256)),
    "list": lambda data: b"[]\n[]\n[]\n",
}


def its_file(computer, pattern):
    return next((computer.folder / "abhimem" / computer.name).glob(pattern))


@pytest.mark.parametrize("pattern", ["facts-*", "machine.*"])
def test_a_bad_file_is_passed_over_with_one_line_and_read_when_whole(laptop, desktop, pattern):
    laptop.remember(PNPM)
    laptop.sync()
    desktop.remember(BILLING)
    whole = (file := its_file(laptop, pattern)).read_bytes()
    for fault in FAULTS.values():
        file.write_bytes(fault(whole))
        (line,) = desktop.sync()["warnings"]
        assert str(file) in line and "half-copied or damaged" in line
    file.rename(placeholder := file.with_name(f".{file.name}.icloud"))
    assert "has not arrived" in desktop.sync()["warnings"][0]
    assert list(desktop.facts()) == [BILLING]
    placeholder.unlink()
    file.write_bytes(whole)
    assert desktop.sync()["warnings"] == [] and set(desktop.facts()) == {PNPM, BILLING}


def test_a_file_that_is_only_in_the_cloud_is_not_opened(laptop, desktop, monkeypatch):
    laptop.remember(PNPM)
    laptop.sync()
    monkeypatch.setattr(outside, "is_placeholder", lambda path: "facts-" in str(path))
    assert "only in the cloud" in desktop.sync()["warnings"][0]


def test_a_newer_machine_is_passed_over_with_the_remedy(laptop, desktop):
    laptop.remember(PNPM)
    laptop.sync()
    its_file(laptop, "machine.*").write_text('{"type": "abhimem-sync", "version": 2}\n')
    assert "abhimem upgrade" in desktop.sync()["warnings"][0] and not desktop.facts()


def test_other_line_ends_and_a_carriers_own_files_change_nothing(laptop, desktop, folder):
    laptop.remember(PNPM)
    laptop.sync()
    for file in list(folder.rglob("*.jsonl")):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        file.with_name(f"{file.stem} 2.jsonl").write_text("junk")
        (file.parent / ".DS_Store").write_text("junk")
    (folder / "abhimem" / ".stversions").mkdir()
    sync(desktop, laptop)
    assert list(desktop.facts()) == [PNPM]


def test_its_own_files_are_written_again_when_the_carrier_loses_them(laptop, desktop, folder):
    laptop.remember(PNPM)
    laptop.sync()
    its_file(laptop, "facts-*").write_text("")
    sync(laptop, desktop)
    shutil.rmtree(folder / "abhimem")
    desktop.remember(BILLING)
    sync(desktop, laptop)
    assert set(laptop.facts()) == set(desktop.facts()) == {PNPM, BILLING}


def rewrite(computer, change):
    """With the right checksums, as another program could."""
    file = its_file(computer, "facts-*")
    machine = Machine(file.parent)
    manifest = machine.manifest()
    manifest.files[file.name] = machine.write(
        file.name, json.loads(change(json.dumps(machine.lines(file.name))))
    )
    machine.write_manifest(manifest)


def test_what_arrives_is_redacted(laptop, desktop):
    laptop.remember("The deploy token is in the vault.")
    laptop.sync()
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    rewrite(laptop, lambda text: text.replace("in the vault", token))
    assert desktop.sync()["facts"] == 1
    assert not files_holding(desktop.memory, token)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"live"', '"odd"'), ('"versions"', '"other"'), ('"pinned": 0', '"pinned": []')],
)
def test_a_line_that_an_import_would_refuse_is_refused(laptop, desktop, old, new):
    laptop.remember(PNPM)
    laptop.sync()
    rewrite(laptop, lambda text: text.replace(old, new))
    assert "passed over" in desktop.sync()["warnings"][0] and not desktop.facts()


def test_a_folder_that_is_not_mounted_is_not_made(laptop, home):
    assert "mount it" in run("sync", home / "volume", code=1).stderr
    laptop.configure(f'sync_folder = "{home / "volume"}"')
    run("work")
    assert not (home / "volume").exists()
    assert "no folder" in run("status").output
