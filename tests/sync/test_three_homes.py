"""Three machines, each with its own copy of the folder, through random changes and mishaps."""

import contextlib
import itertools
import random
import shutil

import pytest

from abhimem.core.database import Database
from abhimem.sync import machines as folder_files
from abhimem.sync.machines import Machine
from tests.helpers import Killed, files_holding, opened
from tests.sync.conftest import Computer

STATE = """SELECT r.key, r.text, r.status, r.pinned, r.project, r.repeats, later.key FROM records r
    LEFT JOIN records later ON later.id = r.replaced_by WHERE r.kind = 'fact' ORDER BY 1"""


class Story:
    def __init__(self, seed, computers, monkeypatch):
        self.dice, self.computers, self.monkeypatch = random.Random(seed), computers, monkeypatch
        self.wordings = {}  # by the word that all the wordings of one fact hold
        self.twins = set()  # the words of those that were learned on two machines
        self.forgotten = {}  # by that word, what must be nowhere

    def word(self):
        return "".join(self.dice.choice("bdgklmnprstvz") + self.dice.choice("aiou") for _ in "1234")

    def wording(self, topic):
        text = f"{topic.title()} belongs to {self.word()} {self.word()} {self.word()}."
        self.wordings.setdefault(topic, set()).add(text)
        return text

    def some_fact(self, computer):
        facts = computer("list", "--limit", 0)
        return self.dice.choice(sorted(facts, key=lambda one: one["text"])) if facts else None

    def remember(self, computer):
        computer.remember(self.wording(self.word()))

    def say_on_two(self, computer):
        text = self.wording(topic := self.word())
        self.twins.add(topic)
        for one in self.dice.sample(self.computers, 2):
            one.remember(text)

    def change(self, computer):
        if fact := self.some_fact(computer):
            topic, number = fact["text"].split()[0].lower(), fact["id"]
            what = self.dice.choice(["edit", "edit", "pin", "unpin", "dismiss", "move", "forget"])
            if what == "edit":
                computer("edit", number, self.wording(topic))
            elif what == "unpin":
                computer("pin", number, "--undo")
            elif what == "move":
                computer("move", number, "--everywhere")
            else:
                computer(what, number)
            if what == "forget":
                # A twin that was reworded before the two met is another fact, with other words.
                words = {fact["text"] if topic in self.twins else topic}
                # So is one that holds somewhere else, and the person sees it stay.
                left = {one["text"] for one in computer("list", "--limit", 0)}
                self.forgotten.setdefault(topic, set()).update(words - left)

    def sync(self, computer):
        computer.sync()

    def killed_sync(self, computer):
        owner, name, most = self.dice.choice([(Database, "run", 150), (Machine, "write", 5)])
        real, calls, last = getattr(owner, name), itertools.count(), self.dice.randrange(most)

        def dies(*arguments, **options):
            if next(calls) >= last:
                raise Killed
            return real(*arguments, **options)

        with self.monkeypatch.context() as patch, contextlib.suppress(Killed):
            patch.setattr(owner, name, dies)
            computer.sync()

    def carry(self, computer, mishaps=0.0):
        """From its copy of the folder to the others'."""
        own = computer.folder / "abhimem" / computer.name
        for other in (one for one in self.computers if one is not computer):
            copy = other.folder / "abhimem" / computer.name
            if not mishaps:
                shutil.rmtree(copy, ignore_errors=True)
            copy.mkdir(parents=True, exist_ok=True)
            for file in sorted(own.iterdir()):
                data = file.read_bytes()
                if self.dice.random() >= mishaps:
                    (copy / file.name).write_bytes(data)
                elif self.dice.random() < 0.5:
                    (copy / file.name).write_bytes(data[: self.dice.randint(0, len(data))])

    def half_carry(self, computer):
        self.carry(computer, mishaps=0.15)

    def tell(self, steps):
        for one in self.computers:
            one.sync()
        weights = {self.remember: 2, self.say_on_two: 1, self.change: 6, self.sync: 6}
        weights |= {self.killed_sync: 2, self.carry: 5, self.half_carry: 2}
        for step in self.dice.choices(list(weights), list(weights.values()), k=steps):
            step(self.dice.choice(self.computers))
        for one in self.computers * 4:
            one.sync()
            self.carry(one)


@pytest.mark.parametrize("seed", range(4))
def test_they_end_up_alike_with_nothing_lost_and_nothing_back(
    home, folder, machines, monkeypatch, scale, seed
):
    for each in range(seed, 4 * scale, 4):
        computers = []
        for name in "abc":
            (own := folder / f"{each}{name}").mkdir()
            computers.append(Computer(own.name, machines, own))
        story = Story(each, computers, monkeypatch)
        monkeypatch.setattr(folder_files, "new_name", lambda of=story: f"host-{of.word()}")
        story.tell(120)

        first, *others = (opened(one.use().memory).db.rows(STATE) for one in computers)
        assert others == [first, first], each
        for one in computers:
            done = one.sync()
            assert done["warnings"] == [] and set(done["others"].values()) == {"is up to date"}
        stored = [(text.split()[0].lower(), text, status) for _, text, status, *_ in first]
        for topic in story.wordings.keys() - story.forgotten.keys():
            assert {text for of, text, _ in stored if of == topic} == story.wordings[topic], each
            assert any(of == topic and status != "replaced" for of, _, status in stored), each
        for words, one in itertools.product(set().union(*story.forgotten.values()), computers):
            assert not files_holding(one.memory, words) + files_holding(one.folder, words), each
